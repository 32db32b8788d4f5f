package e2e

import (
	"os"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
)

// waysToName each return a name by which `s1edge stop` must find a run of cart.yaml.
var waysToName = map[string]func(c *cart) string{
	"the file":      func(*cart) string { return "cart.yaml" },
	"its full path": func(c *cart) string { return c.Path("cart.yaml") },
	"broken":        func(c *cart) string { c.Write("cart.yaml", "devices: ["); return "cart.yaml" },
	"its device broken": func(c *cart) string {
		c.Edit("cart.yaml", rig.Edit{Old: "send: STOP", New: "sned: STOP"})
		return "cart.yaml"
	},
	"deleted": func(c *cart) string { rig.Check(c.t, os.Remove(c.Path("cart.yaml"))); return "cart.yaml" },
	"a link to it, broken": func(c *cart) string {
		c.Write("cart.yaml", "devices: [")
		rig.Check(c.t, os.Symlink("cart.yaml", c.Path("link.yaml")))
		return "link.yaml"
	},
	"a copy": func(c *cart) string { c.Write("copy.yaml", c.Read("cart.yaml")); return "copy.yaml" },
}

func (c *cart) wantStopCommandStops(file string) {
	c.t.Helper()
	exit := c.Run("stop", file)
	exit.Want(c.t, 0)
	rig.WantText(c.t, exit.Stdout, "base confirmed")
	c.wantStopped()
}

func TestStopReachesALiveRuntime(t *testing.T) {
	t.Parallel()
	for way, name := range waysToName {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			c := newEndlessCart(t)
			process := c.drive()
			c.wantStopCommandStops(name(c))
			process.Wait().Want(t, 1)
			wantEnded(t, c.LastTrace(), ending.Operator, "s1edge stop")
		})
	}
}

func TestStopKillsAFrozenRuntime(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"the file", "deleted", "a copy"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			c := newEndlessCart(t, slowHeartbeat)
			process := c.drive()
			process.Freeze()
			c.wantStopCommandStops(waysToName[way](c))
			process.Wait().Want(t, -1)
			wantEnded(t, c.LastTrace(), ending.RuntimeLost)
		})
	}
}

func TestStopWithBothProcessesFrozen(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t, slowHeartbeat)
	process := c.drive()
	sentinel := process.Sentinel()
	process.Freeze()
	sentinel.Signal(syscall.SIGSTOP)
	c.wantStopCommandStops("cart.yaml")
	sentinel.Wait()
	process.Wait().Want(t, -1)
}

// runAway leaves the cart driving, with no runtime and no sentinel.
func (c *cart) runAway() {
	c.t.Helper()
	c.drive().KillWithSentinel()
	c.wantCommands("STOP", "DRIVE 60")
}

func TestStopWithNoRuntime(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t, slowHeartbeat)
	c.runAway()
	// A mistake outside the devices is no reason to leave them moving.
	c.Edit("cart.yaml", rig.Edit{Old: "when: dock !=", New: "wen: dock !="})
	c.wantStopCommandStops("cart.yaml")
}

func TestStopWithNothingToGoBy(t *testing.T) {
	t.Parallel()
	for way, code := range map[string]int{"broken": 2, "deleted": 2, "its device broken": 3} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			c := newCart(t)
			exit := c.Run("stop", waysToName[way](c))
			exit.Want(t, code)
			rig.WantText(t, exit.Stderr, "cart.yaml")
			c.wantCommands()
		})
	}
}

// simulate starts a run with --sim, and returns once it has decided to drive.
func (c *cart) simulate(file string) *rig.Process {
	c.t.Helper()
	process := c.Start("run", file, "--sim", "--json")
	process.AwaitRecord("decision")
	return process
}

func TestStopReachesASimulation(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	c.Robot.Unplug("base")
	process := c.simulate("cart.yaml")
	exit := c.Run("stop", "cart.yaml")
	exit.Want(t, 0)
	rig.WantText(t, exit.Stdout, "base (simulated) confirmed")
	wantEnded(t, rig.ParseTrace(t, process.Wait().Stdout), ending.Operator)
}

func TestSimulationDoesNotHideTheHardware(t *testing.T) {
	t.Parallel()
	t.Run("with no runtime", func(t *testing.T) {
		t.Parallel()
		c := newEndlessCart(t, slowHeartbeat)
		c.runAway()
		c.simulate("cart.yaml")
		c.wantStopCommandStops("cart.yaml")
	})
	t.Run("whose part of the file is broken", func(t *testing.T) {
		t.Parallel()
		c := newEndlessCart(t, slowHeartbeat)
		c.runAway()
		c.simulate("cart.yaml")
		c.Run("stop", waysToName["its device broken"](c)).Want(t, 3)
	})
	t.Run("that runs under the file's other name", func(t *testing.T) {
		t.Parallel()
		c := newEndlessCart(t)
		rig.Check(t, os.Symlink("cart.yaml", c.Path("link.yaml")))
		c.drive()
		c.simulate("link.yaml")
		c.Write("cart.yaml", "devices: [")
		c.wantStopCommandStops("link.yaml")
	})
}

func TestStopLeavesALimpArmLimp(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	exit := a.Run("stop", "arm.yaml", "--json")
	exit.Want(t, 0)
	if stop := rig.ParseTrace(t, exit.Stdout).Stop; !stop.Confirmed || len(a.Emulator.Packets()) == 0 {
		t.Errorf("the stop is %+v, after %d packets", stop, len(a.Emulator.Packets()))
	}
	a.WantNoActuation(0)
}

func TestStopLeavesAGripAlone(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	a.pickUpRed()
	before := len(a.Emulator.Packets())
	a.Run("stop", "arm.yaml").Want(t, 0)
	a.WantNoActuation(before)
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)
}

func TestStopThatIsNotConfirmed(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*cart){
		"by a runtime":    func(c *cart) { c.drive() },
		"with no runtime": (*cart).runAway,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newEndlessCart(t, slowHeartbeat)
			prepare(c)
			c.board.Silence(true)
			stopping := rig.NextLine(t, c.board, serialsim.Stop)
			process := c.Start("stop", "cart.yaml")
			rig.Await(t, "the first attempt", stopping)
			process.Signal(syscall.SIGINT) // which does not end the attempts
			exit := process.Wait()
			exit.Want(t, 3)
			rig.WantText(t, exit.Stderr, "STOP NOT CONFIRMED", "base, after")
			c.wantStopped()
		})
	}
}
