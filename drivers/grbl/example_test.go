package grbl_test

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/grbl/grblsim"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

// An example is the example robot with its emulator.
type example struct {
	t     *testing.T
	file  *robot.File
	robot *robot.Robot
	sim   *grblsim.Machine
}

func withExample(t *testing.T, test func(*example)) {
	withExampleFile(t, "../../envs/examples/gantry.yaml", test)
}

func withExampleFile(t *testing.T, path string, test func(*example)) {
	file, err := robot.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		c, wire := &example{t: t, file: file, sim: file.Emulators()["gantry"].(*grblsim.Machine)}, porttest.NewWire()
		go c.sim.Serve(wire.Device()) //nolint:errcheck // it ends with the unplug
		defer wire.Unplug()
		c.robot = robot.New(file, robot.Options{Dial: func(_ string, address port.Address) (*port.Port, error) {
			return wire.Port(address.Path).Booting(address.Boot), nil
		}})
		defer c.robot.Close()
		test(c)
	})
}

func (c *example) newRun() *loop.Run {
	task, err := c.file.Task("")
	if err != nil {
		c.t.Fatal(err)
	}
	return loop.New(loop.Config{Env: c.robot, Task: task, Model: c.file.Rules(task)})
}

func TestTheExampleDrillsBothHoles(t *testing.T) {
	withExample(t, func(c *example) {
		began := time.Now()
		outcome := c.newRun().Run(c.t.Context())
		if outcome.End.Status != ending.Completed || !outcome.Stop.Confirmed || time.Since(began) > 15*time.Second {
			c.t.Errorf("after %s it ended with %+v, and its stop is %+v", time.Since(began), outcome.End, outcome.Stop)
		}
		const want = "the tool is at (-1.0, -1.0, -1.0); the spindle is off; a hole reaches (-70.0, -40.0, -18.0); a hole reaches (-40.0, -40.0, -18.0)"
		if world := c.sim.World(); world != want {
			c.t.Error(world)
		}
	})
}

func TestTheExampleStoppedInAHoleLeavesTheBitWhole(t *testing.T) {
	withExample(t, func(c *example) {
		run := c.newRun()
		c.sim.Observe(func(grblsim.Input) {
			if c.sim.Position()[2] < -15.5 {
				run.Stop(ending.Because(ending.Operator, "a test"))
			}
		})
		outcome := run.Run(c.t.Context())
		at := c.sim.Position()
		if outcome.End.Reason != ending.Operator || !outcome.Stop.Confirmed || c.sim.Moving() || c.sim.Spinning() {
			c.t.Errorf("it ended with %+v, its stop is %+v, and %s", outcome.End, outcome.Stop, c.sim.World())
		}
		if math.Abs(at[0]+70) > 0.01 || at[2] < -17.5 || strings.Contains(c.sim.World(), "broken") {
			c.t.Error(c.sim.World())
		}
	})
}
