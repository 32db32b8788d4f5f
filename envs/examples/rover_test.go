package examples_test

import (
	"cmp"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/motor/motorsim"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

type roverWorld struct {
	wheels *motorsim.Drive
	bumper *gpiosim.Switch
	buzzer *gpiosim.Output
}

func TestRoverAsItsEmulatedWorldSeesIt(t *testing.T) {
	for name, c := range map[string]struct {
		mishap  func(roverWorld) // at full speed
		reason  ending.Reason
		detail  string
		restsAt float64 // where it ends, in cm; 0 for where the mishap was
	}{
		"parks":               {func(roverWorld) {}, ending.EnvironmentTerminal, "", 172},
		"is bumped":           {func(w roverWorld) { w.bumper.Set(true) }, ending.Interlock, "bumper_clear", 0},
		"loses its bumper":    {func(w roverWorld) { w.bumper.Cut(true) }, ending.Interlock, "bumper_clear", 0},
		"gives up when stuck": {func(w roverWorld) { w.wheels.Jam(true, true) }, ending.RepeatedAction, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mishapAt float64
				outcome, world := runRover(t, func(w roverWorld) {
					if mishapAt = w.wheels.ForwardCM(); !w.wheels.Powered() {
						t.Error("it is not under way")
					}
					c.mishap(w)
				})
				if outcome.End.Reason != c.reason || !strings.Contains(outcome.End.Detail, c.detail) {
					t.Errorf("it ended with %s: %s", outcome.End.Reason, outcome.End.Detail)
				}
				if math.Abs(world.wheels.ForwardCM()-cmp.Or(c.restsAt, mishapAt)) > 2 || world.wheels.Powered() || world.wheels.HeadingDeg() != 0 {
					t.Errorf("it is %s", world.wheels.World())
				}
				if world.buzzer.On() || world.buzzer.LongestOn() != 200*time.Millisecond {
					t.Errorf("the buzzer is %s", world.buzzer.World())
				}
			})
		})
	}
}

func runRover(t *testing.T, mishap func(roverWorld)) (loop.Outcome, roverWorld) {
	file, err := robot.Load("rover.yaml")
	if err != nil {
		t.Fatal(err)
	}
	board, attached := file.EmulatedBoard()
	world := roverWorld{attached["wheels"].(*motorsim.Drive), attached["bumper"].(*gpiosim.Switch), attached["buzzer"].(*gpiosim.Output)}
	rover := robot.New(file, robot.Options{Simulated: true, Hardware: board.NewProcess()})
	defer time.Sleep(time.Second) // for the sensors to finish what they were measuring
	defer rover.Close()
	task, _ := file.Task("")
	began := time.Now()
	var mishaps sync.WaitGroup
	defer mishaps.Wait()
	mishaps.Go(func() { time.Sleep(time.Second); mishap(world) })
	outcome := loop.New(loop.Config{Env: rover, Task: task, Model: file.Rules(task)}).Run(t.Context())
	if took := time.Since(began); outcome.End.Status == ending.Completed && took > 10*time.Second {
		t.Errorf("it took %s", took)
	}
	return outcome, world
}
