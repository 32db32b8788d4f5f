package processtest

import (
	"reflect"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestTheOrderDeskAsAProcessAsksWhatTheBuiltInOneAsks(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"ship_cheapest", gift, "cancel_fraud"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, scenario, "none", rig.LongTimeouts)
			builtIn := rig.ParseTrace(t, rig.New(t).Run("run", "--env", "order:"+scenario, "--json").Stdout)
			replay := modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
				return modeltest.Reply(builtIn.Decisions[r.Step].Answers)
			})
			run := f.wantEnd(f.run(replay.URL, "--goal", builtIn.Header.Goal).Wait(), 0, ending.EnvironmentTerminal)
			if met := run.End.GoalMet; met == nil || !*met || len(run.Decisions) != len(builtIn.Decisions) {
				t.Fatalf("%+v, and built in %+v", run.End, builtIn.End)
			}
			for step, want := range builtIn.Decisions {
				if got := run.Decisions[step]; !reflect.DeepEqual(got.Questions, want.Questions) || !reflect.DeepEqual(got.State, want.State) {
					t.Errorf("step %d:\ngot  %+v\nwant %+v", step, got.Asked, want.Asked)
				}
			}
			rig.WantText(t, f.log.Await("reset"), builtIn.Header.Goal)
			rig.WantText(t, f.ops(), "observe observe execute observe close") // a recheck, and no stop
			rig.WantText(t, run.Text, "has no stop: nothing can cut short cancel_order, ship")
		})
	}
}
