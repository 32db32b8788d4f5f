package robot

import (
	"errors"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

func TestARobotThatIsReadOnlyPassesNothingOnWhoeverAsks(t *testing.T) {
	withRig(t, "actions: {go: {do: [cart.go: {to: a}]}}\non_stop: [cart.buzz]\n", func(r rig) {
		r.Robot = New(r.file, Options{ReadOnly: true, Pace: driver.Pace(0.5)})
		defer r.Close()
		r.wantError(errors.Join(r.Begin(r.Context(), env.Task{}), r.Enable(r.Context())), "only to be read")
		execute, _ := r.Recheck(r.Context(), action.Call{Action: "go"})
		_, err := execute(r.Context())
		r.wantError(err, "only to be read")
		r.wantError(r.afterStop(r.Context()), "only to be read")
		r.wantError(r.Safety().Targets[0].Stop(r.Context()), stop.ErrNotOpened.Error())
		r.wantTold()
	})
}
