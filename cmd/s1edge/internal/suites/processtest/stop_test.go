package processtest

import (
	"os"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestEveryEndingSendsTheStop(t *testing.T) {
	t.Parallel()
	for reason, test := range map[ending.Reason]struct {
		pick, settings string
		probability    float64
		code           int
		before         string
	}{
		ending.EnvironmentTerminal: {"cancel_order", "", 1, 0, "observe observe execute observe"},
		ending.GoalReached:         {"finish", "", 1, 0, "observe"},
		ending.EscalationRequested: {"escalate", "", 1, 1, "observe"},
		ending.NoConfidentAction:   {"ship", "", 0.8, 1, "observe observe observe"},
		ending.MaxSteps:            {"pick_item", "limits: {steps: 1}", 1, 1, "observe execute observe"},
		ending.ModelError:          {"juggle", "", 1, 1, "observe"},
		ending.Guard:               {"pick_item", "guards: {fire: {instructions: Is it on fire, stop_above: 0.5}}", 1, 1, "observe"},
	} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, gift, "none", stops+test.settings)
			f.wantEnd(f.run(rig.PickingModel(t, test.probability, test.pick).URL).Wait(), test.code, reason)
			f.wantOps("reset " + test.before + " stop close")
		})
	}
}

func TestAStopComesDuringAnExecute(t *testing.T) {
	t.Parallel()
	// A bare yes that comes first may be the execute's, so the stop is sent again.
	for quirk, sent := range map[string]string{"stop first": "stop stop stop", "stop last": "stop", "stop named": "stop"} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, gift, quirk, stops)
			process := f.run(rig.PickingModel(t, 1, "pick_item").URL)
			rig.WantText(t, f.log.Await("execute"), `{"op":"execute","action":"pick_item","params":{"item":"scarf"}}`)
			process.Signal(syscall.SIGINT)
			f.wantEnd(process.Wait(), 1, ending.Signal)
			f.wantOps("reset observe execute " + sent + " close")
		})
	}
}

func TestAnExecutesSuccessDoesNotConfirmARefusedStop(t *testing.T) {
	t.Parallel()
	for _, quirk := range []string{"cannot stop", "terse"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			t.Run(quirk+", "+signal.String(), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, gift, quirk, stops)
				process := f.run(rig.PickingModel(t, 1, "pick_item").URL)
				f.log.Await("execute")
				process.Signal(signal)
				rig.WantText(t, f.ops(), "execute stop stop")
				if exit := process.Wait(); f.LastTrace().Stop.Confirmed || signal == syscall.SIGINT && exit.Code != 3 {
					t.Errorf("exit code %d after %+v", exit.Code, f.LastTrace().Stop)
				}
			})
		}
	}
}

func TestTheSentinelStopsTheProcessOfALostRuntime(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, gift, "stop first", stops)
			process := f.run(rig.PickingModel(t, 1, "pick_item").URL)
			f.log.Await("execute")
			process.Signal(signal)
			f.wantOps("reset observe execute stop stop")
			if run := f.wantEnd(process.Wait(), -1, ending.RuntimeLost); !run.Stop.Confirmed || len(run.Stop.Devices) != 1 {
				t.Errorf("%+v", run.Stop)
			}
		})
	}
}

func TestMotionWithNoStopIsRefusedBeforeItStarts(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Write("cart.yaml", "actions: {drive: {description: Drive., motion: true}}")
	exit := workspace.Run("run", "--env-cmd", ": > started", "--actions", "cart.yaml", "--goal", "Go.", "--model-url", rig.PickingModel(t, 1, "drive").URL)
	rig.WantText(t, exit.Stderr, "drive is motion", "stop: true")
	if _, err := os.Stat(workspace.Path("started")); err == nil || exit.Code != 2 {
		t.Errorf("exit code %d; started: %t", exit.Code, err == nil)
	}
}
