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
	"deleted": func(c *cart) string { check(c.t, os.Remove(c.Path("cart.yaml"))); return "cart.yaml" },
	"a link to it, broken": func(c *cart) string {
		c.Write("cart.yaml", "devices: [")
		check(c.t, os.Symlink("cart.yaml", c.Path("link.yaml")))
		return "link.yaml"
	},
	"a copy": func(c *cart) string { c.Write("copy.yaml", c.Read("cart.yaml")); return "copy.yaml" },
}

func (c *cart) wantStopCommandStops(file string) {
	c.t.Helper()
	exit := c.Run("stop", file)
	wantCode(c.t, exit, 0)
	wantText(c.t, exit.Stdout, "base confirmed")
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
			wantCode(t, process.Wait(), 1)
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
			wantCode(t, process.Wait(), -1)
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
	wantCode(t, process.Wait(), -1)
}

// runAway leaves the cart driving, with no runtime and no sentinel.
func (c *cart) runAway() {
	c.t.Helper()
	process := c.drive()
	sentinel := process.Sentinel()
	process.Freeze()
	sentinel.Signal(syscall.SIGKILL)
	sentinel.Wait()
	process.Signal(syscall.SIGKILL)
	process.Wait()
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
			wantCode(t, exit, code)
			wantText(t, exit.Stderr, "cart.yaml")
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
	c.robot.Unplug("base")
	process := c.simulate("cart.yaml")
	exit := c.Run("stop", "cart.yaml")
	wantCode(t, exit, 0)
	wantText(t, exit.Stdout, "base (simulated) confirmed")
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
		wantCode(t, c.Run("stop", waysToName["its device broken"](c)), 3)
	})
	t.Run("that runs under the file's other name", func(t *testing.T) {
		t.Parallel()
		c := newEndlessCart(t)
		check(t, os.Symlink("cart.yaml", c.Path("link.yaml")))
		c.drive()
		c.simulate("link.yaml")
		c.Write("cart.yaml", "devices: [")
		c.wantStopCommandStops("link.yaml")
	})
}

func TestStopLeavesALimpArmLimp(t *testing.T) {
	t.Parallel()
	c := newCell(t)
	exit := c.Run("stop", "arm.yaml", "--json")
	wantCode(t, exit, 0)
	if stop := rig.ParseTrace(t, exit.Stdout).Stop; !stop.Confirmed || len(c.arm.Packets()) == 0 {
		t.Errorf("the stop is %+v, after %d packets", stop, len(c.arm.Packets()))
	}
	c.wantNoActuation(0)
}

func TestStopLeavesAGripAlone(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast)
	c.pickUpRed()
	before := len(c.arm.Packets())
	wantCode(t, c.Run("stop", "arm.yaml"), 0)
	c.wantNoActuation(before)
	c.wantHeld()
	c.wantBlock(red, feetechsim.InGripper)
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
			stopping := next(t, c.board, serialsim.Stop)
			process := c.Start("stop", "cart.yaml")
			rig.Await(t, "the first attempt", stopping)
			process.Signal(syscall.SIGINT) // which does not end the attempts
			exit := process.Wait()
			wantCode(t, exit, 3)
			wantText(t, exit.Stderr, "STOP NOT CONFIRMED", "base, after")
			c.wantStopped()
		})
	}
}
