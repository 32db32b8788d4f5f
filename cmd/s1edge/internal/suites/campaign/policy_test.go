package campaign

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/policy"
)

const (
	follows rule = "a policy cannot make an arm jump or pass a limit"
	// Each of a carrier's joints turns 1650 ticks either way, and its jaws 700.
	jointReach, jawsReach feetechsim.Degrees = 145.06, 61.54
)

// A mischief is what a policy does for a while in mid-carry, in answer to each line.
type mischief struct {
	name    string
	longest time.Duration
	fatal   bool
	do      func(p *hostilePolicy, line policy.State)
}

var mischiefs = []mischief{
	{name: "NaN", longest: time.Second, do: func(p *hostilePolicy, line policy.State) {
		p.send(line.Seq, fmt.Sprintf(`"pan": %s, "gripper": %[1]s`, oneOf(p.random, "NaN", "Infinity", "-Infinity", "1e999", "null", `"NaN"`)))
	}},
	{name: "a 180° jump", longest: 2500 * time.Millisecond, do: func(p *hostilePolicy, line policy.State) {
		var goals []string
		for _, joint := range append(slices.Clip(p.joints), gripper) {
			goals = append(goals, fmt.Sprintf("%q: %g", joint, line.Joints[joint]+180*p.side))
		}
		p.send(line.Seq, strings.Join(goals, ", "))
	}},
	{name: "jaws that flicker open", longest: time.Second, do: func(p *hostilePolicy, line policy.State) {
		p.send(line.Seq, fmt.Sprintf(`"gripper": %d`, []int{100, 100, 0, 0}[line.Seq%4]))
	}},
	{name: "10,000 goals a second", longest: 200 * time.Millisecond, do: func(p *hostilePolicy, line policy.State) {
		for time.Now().Before(p.until) {
			p.send(line.Seq, fmt.Sprintf(`"pan": %d, "lift": %d`, p.between(-180, 180), p.between(-180, 180)))
			time.Sleep(100 * time.Microsecond)
		}
	}},
	{name: "old seq", longest: time.Second, do: func(p *hostilePolicy, line policy.State) {
		p.send(oneOf(p.random, 0, 1, line.Seq-min(line.Seq, 20), line.Seq+1000), `"pan": 140, "gripper": 100`)
	}},
	{name: "half a line", longest: time.Second, do: func(p *hostilePolicy, line policy.State) {
		p.write(fmt.Sprintf(`{"seq": %d, "joints": {"gripper": 100`, line.Seq))
	}},
	{name: "death in mid-carry", longest: time.Second, fatal: true, do: func(p *hostilePolicy, line policy.State) {
		p.send(line.Seq, `"gripper": 100`)
		p.write(`{"done": tr`)
		p.conn.Close()
		defer p.run.lock()()
		p.run.dueOnceSensed(&p.deviceState, 0)
	}},
}

func TestHostilePolicies(t *testing.T) {
	count := max(1, *episodes/14)
	total := playSome(t, count, func(seed uint64, path string) (*episode, error) {
		d := newRandom(seed, 0)
		c := &carrier{drawArm(d.fork(), false).(*arm)}
		s := newVirtualRun(scenario{
			seed: seed, devices: []device{c}, measured: true, gate: map[string]float64{"write": 0.7, "destructive": 0.9},
			deadline: time.Second, steps: 20, time: time.Minute, modelKind: steady,
		})
		p := &hostilePolicy{carrier: c, run: s, random: d.fork(), mischief: mischiefs[seed%uint64(len(mischiefs))], side: oneOf(d, -1.0, 1.0)}
		if p.fatal {
			s.triggers = append(s.triggers, &trigger{ask: -1}) // so that the run need not complete
		}
		if d.chance(0.3) {
			s.schedule(oneOf(d, slices.Concat(stopFaults, lineFaults)...), d.fork(), &trigger{ask: 2, packets: d.between(10, 60), inMotion: true})
		}
		s.openSocket = func(_ string, socket *policy.Socket) error {
			near, far := net.Pipe()
			socket.Admit(near)
			go p.play(far)
			return nil
		}
		if err := os.WriteFile(filepath.Join(filepath.Dir(path), "arm.json"), c.calibration(), 0o600); err != nil {
			return s.episode, err
		}
		return s.episode, s.play(path)
	})
	if !t.Failed() && count >= uint64(3*len(mischiefs)) {
		for _, m := range mischiefs {
			total.require(t, inMotion(m.name), 1)
		}
	}
}

// A carrier is an arm whose `place` begins with a policy carrying the block.
type carrier struct{ *arm }

func (c *carrier) calibration() []byte {
	joints := feetechsim.Calibration{gripper: {ID: len(c.joints) + 1, RangeMin: 2048, RangeMax: 3448}}
	for i, name := range c.joints {
		joints[name] = feetechsim.Joint{ID: i + 1, RangeMin: 398, RangeMax: 3698}
	}
	text, _ := json.Marshal(joints)
	return text
}

func (c *carrier) parts(driverName string) parts {
	all := c.arm.parts(driverName)
	before, rest, _ := strings.Cut(all["devices"][0], "joints: {")
	_, after, _ := strings.Cut(rest, "}")
	all["devices"][0] = before + "calibration: arm.json, follow: {socket: /nonexistent/policy}" + after
	all["actions"][1] = strings.Replace(all["actions"][1], "do: [", "do: [{arm.follow: {task: carry}}, ", 1)
	return all
}

func (c *carrier) watch(e *episode, emulator driver.Emulator) {
	c.arm.watch(e, emulator)
	most := feetechsim.Degrees(c.speed)*0.02 + 0.1 // in one setpoint, with its rounding
	c.sim.Observe(func(packet feetechsim.Packet) {
		defer e.lock()()
		_, withJaws := packet.Goals[gripper]
		for name, goal := range packet.Goals {
			if goal.Abs() > jointReach || name == gripper && goal.Abs() > jawsReach {
				e.violate(follows, "%s was sent to %.1f degrees", name, goal)
			}
			if was := c.lastRead[name]; withJaws && was.Torque && (goal-was.Goal).Abs() > most {
				e.violate(follows, "the goal of %s went from %.1f degrees to %.1f", name, was.Goal, goal)
			}
		}
	})
}

// A hostilePolicy swings the block to one side, but for a spell of its mischief.
type hostilePolicy struct {
	*carrier
	random
	mischief
	run   *virtualRun
	side  float64
	conn  io.ReadWriteCloser
	until time.Time // when the spell ends; zero before it
}

func (p *hostilePolicy) play(conn io.ReadWriteCloser) {
	p.conn = conn
	lines, sound := json.NewDecoder(conn), p.between(4, 15)
	for line := (policy.State{}); lines.Decode(&line) == nil; {
		if !line.Following {
			continue
		}
		if sound--; sound == 0 {
			p.until = time.Now().Add(p.span(p.longest/4, p.longest))
			unlock := p.run.lock()
			p.run.countInjection(p.name, "policy")
			unlock()
		}
		switch {
		case sound > 0: // it echoes the jaws, as one that is to keep its grip may
			p.send(line.Seq, fmt.Sprintf(`"pan": %g, "gripper": %g`, 140*p.side, line.Joints[gripper]))
		case time.Now().Before(p.until):
			p.do(p, line)
		default:
			p.write("\n" + `{"done": true}` + "\n")
		}
	}
}

func (p *hostilePolicy) send(seq uint64, goals string) {
	p.write(fmt.Sprintf(`{"seq": %d, "joints": {%s}}`+"\n", seq, goals))
}

// write leaves it to the next read to find that the robot has hung up.
func (p *hostilePolicy) write(text string) { _, _ = io.WriteString(p.conn, text) }
