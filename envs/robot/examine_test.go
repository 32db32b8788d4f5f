package robot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

func TestAPortsStableNameIsSuggested(t *testing.T) {
	byID := filepath.Join(t.TempDir(), "by-id")
	name := filepath.Join(byID, "usb-1a86_Serial")
	if os.Mkdir(byID, 0o700) != nil || os.Symlink(os.DevNull, name) != nil { // any character device will do
		t.Fatal("cannot make the link")
	}
	for got, want := range map[string]string{
		fmt.Sprint(examinePort("arm", os.DevNull, byID, nil)):                    "write `port: " + name + "`",
		fmt.Sprint(examinePort("arm", byID+"/gone", byID, errors.New("absent"))): "plugged in now: " + name,
		fmt.Sprint(examinePort("arm", name, byID, nil)):                          "is open}]",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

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
