package physicstest

import (
	"syscall"
	"testing"
)

func TestAStopDropsNothing(t *testing.T) {
	t.Parallel()
	lifted := func(s state) bool { return s.Boxes["red"].Z > 1.5*blockSize }
	midCarry := func(s state) bool { return lifted(s) && s.Angles["shoulder_pan"] > -24 }
	for name, c := range map[string]struct {
		moment func(state) bool
		signal syscall.Signal
	}{
		"Ctrl-C on the way up":    {lifted, syscall.SIGINT},
		"Ctrl-C in mid-carry":     {midCarry, syscall.SIGINT},
		"kill -9 in mid-carry":    {midCarry, syscall.SIGKILL},
		"kill -9 on the way down": {func(s state) bool { return s.Angles["shoulder_pan"] > -5 && s.Boxes["red"].Y < 20 && s.Tool.Z < 50 }, syscall.SIGKILL},
	} {
		t.Run(name, func(t *testing.T) {
			eachArm(t, func(t *testing.T, s setup) { stopWhileCarrying(t, newSimulation(t, s), c.moment, c.signal) })
		})
	}
}

func stopWhileCarrying(t *testing.T, sim *simulation, moment func(state) bool, signal syscall.Signal) {
	process := sim.Start("run", "arm.yaml", "--model", "rules")
	process.AwaitLine("pick")
	sentinel := process.Sentinel()
	carrying := sim.await("the moment to stop", moment)
	process.Signal(signal)
	process.Wait()
	sentinel.Wait()

	end := sim.wantRest()
	var furthest float64
	for _, s := range sim.since(carrying.Seconds) {
		furthest = max(furthest, s.travel(carrying))
	}
	t.Logf("from %.0f degrees a second, the arm went %.1f degrees further", carrying.Speed, furthest)
	if stop := sim.LastTrace().Stop; !stop.Confirmed {
		t.Errorf("the stop is %+v", stop)
	}
	red := end.Boxes["red"]
	if slip := red.distance(end.Tool) - carrying.Boxes["red"].distance(carrying.Tool); slip > 1 || red.Z < blockSize/2.0+2 {
		t.Errorf("the block slipped %.1f mm in the jaws, and is at %+v", slip, red)
	}
}

func TestAnObstacleEndsInAStall(t *testing.T) {
	eachArm(t, func(t *testing.T, s setup) {
		post := blockAt(bearings["left"] / 2)
		post.Height, post.Fixed = 70, true
		s.Boxes["post"] = post
		sim := newSimulation(t, s)
		sim.Run("run", "arm.yaml", "--model", "rules").Want(t, 1, "device_error", "stalled")
		if end := sim.wantRest(); end.Tool.Y < post.Y {
			t.Errorf("the jaws passed the post, to %+v", end.Tool)
		}
		if !sim.LastTrace().Stop.Confirmed {
			t.Errorf("the stop is %+v", sim.LastTrace().Stop)
		}
	})
}
