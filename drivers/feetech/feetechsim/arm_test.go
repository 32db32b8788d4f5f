package feetechsim_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/port"
)

const pan, lift, gripper = 1, 2, 4

var travel = sts.Range(1048, 3048)

// A bench talks to the emulator with no driver, in virtual time.
type bench struct {
	*feetechsim.Arm
	t    *testing.T
	line *port.Port
}

func onBench(t *testing.T, test func(*testing.T, bench)) {
	synctest.Test(t, func(t *testing.T) {
		joints := feetechsim.Calibration{}
		for i, name := range []string{"pan", "lift", "elbow", "gripper"} {
			joints[name] = feetechsim.Joint{ID: i + 1, RangeMin: int(travel.Min), RangeMax: int(travel.Max)}
		}
		arm := feetechsim.New(feetechsim.Config{
			Calibration: joints,
			Poses:       map[string]feetechsim.Pose{"left": {"pan": -30}, "middle": {"pan": 0}, "right": {"pan": 30}, "air": {"pan": 60}},
			Aloft:       []string{"air"},
			Objects:     map[string]string{"red": "left", "blue": "right"},
		})
		test(t, bench{arm, t, testkit.Plug(t, arm.Serve).Port("wire")})
	})
}

// exchange sends bytes, and checks all that comes back. Both are in hex.
func (b bench) exchange(request, want string) {
	b.t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(request, " ", ""))
	if err != nil {
		b.t.Fatal(err)
	}
	b.send(data)
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Millisecond)
	defer cancel()
	buffer := make([]byte, 256)
	n, _ := b.line.Read(ctx, buffer)
	if got := fmt.Sprintf("% X", buffer[:n]); got != want {
		b.t.Errorf("%s was answered with %q, want %q", request, got, want)
	}
}

func (b bench) send(data []byte) {
	if _, err := b.line.Write(b.t.Context(), data); err != nil {
		b.t.Fatal(err)
	}
	synctest.Wait()
}

func (b bench) set(id sts.ID, register sts.Register, value int) {
	b.send(sts.WriteAll(register, []sts.Setting{{ID: id, Value: value}}).Bytes())
}

func (b bench) drive(id sts.ID, angle feetechsim.Degrees) {
	b.set(id, sts.Goal, int(travel.Ticks(angle)))
	time.Sleep(time.Second)
}

func (b bench) wantAt(joint string, angle feetechsim.Degrees) {
	b.t.Helper()
	if got := b.Joint(joint).Position; (got - angle).Abs() > 0.1 {
		b.t.Errorf("%s is at %.2f, want %.2f", joint, got, angle)
	}
}

const ping, healthy = "FF FF 01 02 01 FB", "FF FF 01 02 00 FC"

func TestTheVendorsPackets(t *testing.T) {
	onBench(t, func(_ *testing.T, b bench) {
		b.exchange(ping, healthy)
		b.Place("pan", travel.Degrees(1304))
		b.exchange("FF FF 01 04 02 38 02 BE", "FF FF 01 04 00 18 05 DD")

		b.Place("pan", 0)
		b.Place("lift", travel.Degrees(2047))
		b.SetTemperature("pan", 30)
		b.SetTemperature("lift", 35)
		b.SetRegister("lift", 62, 119)
		b.exchange("FF FF FE 06 82 38 08 01 02 36", "FF FF 01 0A 00 00 08 00 00 00 00 79 1E 55 FF FF 02 0A 00 FF 07 00 00 00 00 77 23 53")

		b.Place("pan", 20)
		b.exchange("FF FF 01 09 04 2A 00 08 00 00 E8 03 D4", healthy) // staged
		time.Sleep(time.Second)
		b.wantAt("pan", 20)
		b.exchange("FF FF FE 02 05 FA", "")
		time.Sleep(time.Second)
		b.wantAt("pan", 0)

		b.exchange("FF FF 01 09 03 2A 00 08 00 00 E8 03 D5", healthy)
		b.exchange("FF FF FE 20 83 2A 06 01 00 08 00 00 E8 03 02 00 08 00 00 E8 03 03 00 08 00 00 E8 03 04 00 08 00 00 E8 03 58", "")
		time.Sleep(2 * time.Second)
		b.wantAt("gripper", 0)
	})
}

func TestTorqueAloneChasesThePowerUpGoal(t *testing.T) {
	onBench(t, func(_ *testing.T, b bench) {
		b.set(pan, sts.Torque, 1)
		time.Sleep(100 * time.Millisecond)
		b.wantAt("pan", -27) // at top speed
		time.Sleep(time.Second)
		b.wantAt("pan", -travel.Reach())
	})
}

func TestAGoalTurnsTorqueOnAndIsClamped(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		b.drive(pan, 120)
		b.wantAt("pan", travel.Reach())
		if joint := b.Joint("pan"); !joint.Torque || joint.Moving || joint.Goal < 119 {
			t.Errorf("%+v", joint)
		}
	})
}

func TestALoadedJointSagsCreepsAndFalls(t *testing.T) {
	onBench(t, func(_ *testing.T, b bench) {
		b.drive(lift, 0)
		b.wantAt("lift", 1.3)
		b.drive(lift, b.Joint("lift").Position)
		b.wantAt("lift", 2.6)
		b.exchange("FF FF FE 04 03 28 00 D2", "") // torque off, all
		time.Sleep(time.Second)
		b.wantAt("lift", travel.Reach())
	})
}

func TestOverloadProtectionTripsAfterTwoSeconds(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		b.Obstruct("pan", true)
		b.drive(pan, 30)
		b.exchange(ping, healthy)
		time.Sleep(time.Second)
		b.exchange(ping, "FF FF 01 02 20 DC")
		if load := b.Joint("pan").Load; load != 20 {
			t.Errorf("the drive is %g %%, want 20", load)
		}
	})
}

func TestLineFaults(t *testing.T) {
	onBench(t, func(_ *testing.T, b bench) {
		b.DropNextReply()
		b.exchange(ping, "")
		b.CorruptNextReply()
		b.exchange(ping, "FF FF 01 12 00 FC")
		b.Silence(true, "pan")
		b.exchange("FF FF FE 06 82 38 08 01 02 36", "")
		b.Silence(false)

		b.exchange("FF FF FE 20 83", "") // half a packet swallows what follows
		b.exchange(ping, "")
		time.Sleep(20 * time.Millisecond)
		b.exchange(ping, healthy)

		b.Echo(true)
		b.exchange(ping, ping+" "+healthy)
	})
}

func TestObjects(t *testing.T) {
	const open, shut = 20, -80
	type step struct {
		id    sts.ID
		angle feetechsim.Degrees
	}
	pick := []step{{gripper, open}, {pan, -30}, {gripper, shut}}
	for name, c := range map[string]struct {
		steps []step
		want  string
	}{
		"picked up":         {pick, feetechsim.InGripper},
		"arriving shut":     {[]step{{gripper, shut}, {pan, -30}, {pan, 0}}, "left"},
		"closing beside it": {[]step{{gripper, open}, {pan, -24}, {gripper, shut}}, "left"},
		"not closing fully": {[]step{{gripper, open}, {pan, -30}, {gripper, -30}}, "left"},
		"put down":          {append(pick, step{pan, 0}, step{gripper, open}), "middle"},
		"let go between":    {append(pick, step{pan, -15}, step{gripper, open}), feetechsim.Dropped},
		"let go aloft":      {append(pick, step{pan, 60}, step{gripper, open}), feetechsim.Dropped},
		"put on another":    {append(pick, step{pan, 30}, step{gripper, open}), feetechsim.Dropped},
		"goal at position":  {append(pick, step{pan, 60}, step{gripper, -travel.Reach() / 2}), feetechsim.Dropped},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(t *testing.T, b bench) {
				for _, step := range c.steps {
					b.drive(step.id, step.angle)
				}
				if b.Where("red") != c.want || b.Where("blue") != "right" {
					t.Errorf("%s; want red %s", b.World(), c.want)
				}
			})
		})
	}
}

func TestAPowerCycleDropsWhatIsHeld(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		b.drive(gripper, 20)
		b.drive(pan, -30)
		b.drive(gripper, -80)
		b.drive(pan, 15)
		b.PowerCycle()
		if world := b.World(); world != "arm between poses, blue at right, red dropped" || b.Joint("pan").Torque {
			t.Error(world, b.Joint("pan"))
		}
	})
}

func TestPacketsSayWhatActuates(t *testing.T) {
	onBench(t, func(t *testing.T, b bench) {
		seen := 0
		stop := b.Observe(func(feetechsim.Packet) { seen++ })
		b.exchange(ping, healthy)
		b.set(pan, sts.GoalSpeed, 100)
		b.set(pan, sts.Goal, 2048)
		stop()
		b.set(pan, sts.Torque, 0)
		var got []string
		for _, p := range b.Packets() {
			got = append(got, fmt.Sprint(p.Writes, p.Actuates, p.Goals))
		}
		if want := "false false map[], true false map[], true true map[pan:0], true true map[]"; strings.Join(got, ", ") != want || seen != 3 {
			t.Errorf("got %q, and observed %d", got, seen)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := b.Await(ctx, func(feetechsim.Packet) bool { return true }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("waiting on a quiet line gave %v", err)
		}
	})
}
