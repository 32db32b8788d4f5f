package feetech_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/policy"
)

const followKey = "follow: {socket: unused}"

var following = []string{"speed: 90", "speed: 90\n  " + followKey}

// connect attaches a policy that answers each line of a step, unless answer returns nil. It returns the policy's end.
func (r *rig) connect(answer func(policy.State) policy.Joints) net.Conn {
	near, far := net.Pipe()
	r.socket.Admit(near)
	go func() {
		for lines := json.NewDecoder(far); ; {
			var line policy.State
			if lines.Decode(&line) != nil {
				return
			}
			if goal := answer(line); goal != nil && line.Following {
				_ = json.NewEncoder(far).Encode(map[string]any{"seq": line.Seq, "joints": goal})
			}
		}
	}()
	return far
}

// seldom sends a goal with so long between, in which it lapses.
func seldom(gap time.Duration, goal policy.Joints) func(policy.State) policy.Joints {
	var last time.Time
	return func(line policy.State) policy.Joints {
		if !line.Following || time.Since(last) < gap {
			return nil
		}
		last = time.Now()
		return goal
	}
}

func always(goal policy.Joints) func(policy.State) policy.Joints {
	return func(policy.State) policy.Joints { return goal }
}

// follow returns nil if the step lasts its time.
func (r *rig) follow(lasts time.Duration) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), lasts)
	defer cancel()
	if err := r.Do(ctx, "follow", driver.Args{"task": driver.Text("wave")}); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func (r *rig) wantRemark(words ...string) {
	r.t.Helper()
	wantError(r.t, errors.New(r.remark), words...)
}

func TestAFarGoalIsApproachedAtThePaceAndOnlyToTheLimit(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.pace = 0.5
		r.restart()
		r.start()
		r.connect(always(policy.Joints{"pan": 180, "gripper": 50}))
		sent := r.record()
		r.must(r.follow(3 * time.Second))
		var last feetechsim.Degrees
		for _, packet := range sent() {
			if step := packet.Goals["pan"] - last; step < 0 || step > 45*0.016+0.1 {
				t.Fatalf("pan went from %.2f by %.2f", last, step)
			}
			last = packet.Goals["pan"]
		}
		if jaws := r.sim.Joint("gripper").Position; (last-109.89).Abs() > 0.01 || jaws.Abs() > 0.2 {
			t.Errorf("pan ended at %.2f, and the jaws at %.2f", last, jaws)
		}
		r.wantRemark("by a joint's range, up to 70.11°", "by speed, up to 10")
	}, following...)
}

func TestWithNoGoalsTheArmHoldsAndThenFails(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		sent := r.record()
		wantError(t, r.follow(time.Minute), "no policy has connected to ./unused in 3s")
		wantNoWrites(t, sent())

		once := policy.Joints{"pan": 100}
		r.connect(func(line policy.State) (goal policy.Joints) {
			if line.Following {
				goal, once = once, nil
			}
			return goal
		})
		wantError(t, r.follow(time.Minute), "no goal that counts for 3s")
		if pan := r.sim.Joint("pan"); pan.Moving || pan.Goal < 15 || pan.Goal > 90*0.27 {
			t.Errorf("pan is %+v", pan)
		}
		r.wantRemark("of 1 goals, 1 limited [1 by speed")
	}, following...)
}

func TestAJointThatIsBlockedStallsAPolicy(t *testing.T) {
	for joint, goal := range map[string]float64{"pan": 90, "gripper": 100} {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.sim.Obstruct(joint, true)
			r.connect(always(policy.Joints{joint: goal}))
			wantError(t, r.follow(600*time.Millisecond), joint, "stalled")
			if state := r.sim.Joint(joint); (state.Goal - state.Position).Abs() > 4.6 {
				t.Errorf("it pushes: %+v", state)
			}
		}, following...)
	}
}

func TestABlockedJointStallsThoughItsGoalsLapse(t *testing.T) {
	for _, c := range []struct {
		joint, tolerance string
		goal             float64
		done, blocked    bool
	}{
		{"pan", "3", 90, false, true},
		{"pan", "10", 90, false, true},
		{"pan", "3", 90, true, true},
		{"pan", "3", 4, true, true},
		{"gripper", "3", 100, true, true},
		{"lift", "0.5", -30, false, false}, // it only sags
		{"lift", "0.5", -30, true, false},
	} {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.sim.Obstruct(c.joint, c.blocked)
			gap := map[bool]time.Duration{false: 300 * time.Millisecond, true: time.Hour}[c.done]
			far := r.connect(seldom(gap, policy.Joints{c.joint: c.goal}))
			if c.done {
				time.AfterFunc(100*time.Millisecond, func() { _, _ = far.Write([]byte(`{"done": true}` + "\n")) })
			}
			began := time.Now()
			err := r.follow(2 * time.Second)
			if took := time.Since(began); (err != nil) != c.blocked || (c.blocked || c.done) && took > time.Second {
				t.Errorf("%+v: got %v after %v", c, err, took)
			} else if c.blocked {
				wantError(t, err, c.joint, "stalled")
			}
		}, "speed: 90", "speed: 90\n  tolerance: "+c.tolerance+"\n  "+followKey)
	}
}

func TestAGripOutlastsThePolicysGoals(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("release", "move left", "grip")
		far := r.connect(seldom(time.Second, policy.Joints{"gripper": 0}))
		time.AfterFunc(1900*time.Millisecond, func() { _, _ = far.Write([]byte(`{"done": true}` + "\n")) })
		r.must(r.Do(t.Context(), "follow", driver.Args{"task": driver.Text("hold")}))
		r.wantBlock(feetechsim.InGripper)
	}, following...)
}

func TestAPolicyGripsGentlyKeepsItsGripAndLetsGoWhenItMeansTo(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("release", "move left")
		began := time.Now()
		r.connect(func(line policy.State) policy.Joints {
			switch since := time.Since(began); {
			case since < 5*time.Second:
				return policy.Joints{"gripper": 0}
			case since < 7*time.Second:
				return policy.Joints{"gripper": line.Joints["gripper"]}
			}
			return policy.Joints{"gripper": 60}
		})
		r.must(r.follow(6900 * time.Millisecond))
		r.wantBlock(feetechsim.InGripper)
		if jaws := r.sim.Joint("gripper"); jaws.Load > 30 || jaws.Position-jaws.Goal > 4.6 || !r.reading("holding").Flag {
			t.Errorf("the jaws are %+v", jaws)
		}
		r.wantRemark("by keeping the grip")
		r.must(r.follow(500 * time.Millisecond))
		r.wantBlock("left")
		r.wantNoFault()
	}, following...)
}

func TestNoPolicyPassesALimitInSpace(t *testing.T) {
	fenced := 0
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		cell := newRandomCell(random)
		if !cell.admits(kinematics.Angles{0, -45, 20, 70, 0}) || !cell.admits(kinematics.Angles{0, -43, 22, 70, 0}) {
			continue
		}
		withLiveRig(t, func(t *testing.T, r *rig) {
			goal := policy.Joints{}
			r.connect(func(line policy.State) policy.Joints {
				for _, joint := range (kinematics.SO101{}).Joints() {
					if line.Seq%40 == 0 {
						goal[joint] = 240*random.Float64() - 120
					}
				}
				return goal
			})
			sent := r.record()
			r.must(r.follow(2500 * time.Millisecond))
			for _, angles := range goalAngles(sent()) {
				if !cell.admits(angles) {
					t.Fatalf("seed %d: %v passes a limit of\n%s", seed, angles, cell)
				}
			}
			if strings.Contains(r.remark, "by the workspace or a keep-out") {
				fenced++
			}
		}, so101(cell.String()+"\n  "+followKey)...)
	}
	if fenced < 2 {
		t.Errorf("only %d policies met a limit", fenced)
	}
}

func TestAPolicyThatBeginsOutsideALimitGetsNoFurtherOut(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		y := func() kinematics.Millimetres {
			goals := feetechsim.Pose{}
			for name, joint := range r.sim.Joints() {
				goals[name] = joint.Goal
			}
			return kinematics.SO101{}.Forward((&kinematics.Model{Arm: kinematics.SO101{}}).Angles(goals)).Y
		}
		began := y()
		r.connect(func(line policy.State) policy.Joints {
			if line.Task == "return" {
				return policy.Joints{"shoulder_pan": -20}
			}
			return policy.Joints{"shoulder_pan": 90, "gripper": 30}
		})
		for range 5 {
			r.must(r.follow(300 * time.Millisecond))
		}
		if jaws := r.sim.Joint("gripper").Goal; y() < began-0.01 || jaws < -30 {
			t.Errorf("y went from %.1f to %.1f, and the jaws, which are free, to %.1f", began, y(), jaws)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := r.Do(ctx, "follow", driver.Args{"task": driver.Text("return")}); y() < 10 {
			t.Errorf("it came back only to %.1f: %v", y(), err)
		}
	}, so101("workspace: {x: [0, 400], y: [10, 300], z: [4, 350]}\n  "+followKey)...)
}

func TestAPolicyHasTheJointsAt30HzWhateverTheArmDoes(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		heard := make(chan time.Time, 1000)
		r.connect(func(policy.State) policy.Joints { heard <- time.Now(); return nil })
		r.pass(time.Second)
		r.do("move left")
		r.must(r.stop())
		r.pass(time.Second)
		var gaps []time.Duration
		for last := <-heard; len(heard) > 0; {
			next := <-heard
			gaps, last = append(gaps, next.Sub(last)), next
		}
		if len(gaps) < 100 || slices.Max(gaps) > time.Second/30 {
			t.Errorf("%d lines, up to %v apart", len(gaps), slices.Max(gaps))
		}
	}, following...)
}

func TestAPolicyThatNeverReadsHoldsNothingUp(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		near, _ := net.Pipe()
		r.socket.Admit(near)
		r.do("move left")
		wantError(t, r.follow(time.Minute), "no goal that counts")
		r.must(r.stop())
	}, following...)
}

func TestMistakesInFollow(t *testing.T) {
	for section, want := range map[string]string{
		"{}": "socket", `{socket: ""}`: "no path", "{socket: s, silence: 100ms}": "less than the 250ms", "{socket: s, last: 1s}": `"lasts"`,
	} {
		_, _, err := load("speed: 90", "follow: "+section)
		wantError(t, err, want)
	}
	_, _, err := load("start: home", "policy: {wave: [lef, {pen: 3}]}")
	wantError(t, err, "follows no policy", `"left"`, `"pan"`)
}
