package robot

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

// loadCamera reads the camera example, with pairs of old and new text replaced in it.
func loadCamera(edits ...string) (*File, error) {
	return load("../examples/camera.yaml", func(path string) ([]byte, error) {
		data, err := os.ReadFile(path)
		return []byte(strings.NewReplacer(edits...).Replace(string(data))), err
	}, nil)
}

func TestTheCameraExampleFindsTheBlocksWhereverTheyStart(t *testing.T) {
	for _, start := range []string{"left right", "left middle", "middle left", "middle right", "right left", "right middle"} {
		red, blue, _ := strings.Cut(start, " ")
		for name, want := range map[string]string{"move_red": "red block at middle", "sort": "blue block at left, red block at right"} {
			t.Run(name+" from "+start, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					file, err := loadCamera("{red block: left, blue block: right}", fmt.Sprintf("{red block: %s, blue block: %s}", red, blue))
					if err != nil {
						t.Fatal(err)
					}
					simulation, wire := &Simulation{Emulators: file.Emulators()}, porttest.NewWire()
					arm, options := simulation.Emulators["arm"].(*feetechsim.Arm), simulation.Options()
					go arm.Serve(wire.Device()) //nolint:errcheck // it ends with the unplug
					defer wire.Unplug()
					options.Dial = func(_ string, address port.Address) (*port.Port, error) { return wire.Port(address.Path), nil }
					r := New(file, options)
					defer func() {
						r.Close()
						<-time.After(time.Second) // the camera ends at its next frame
					}()

					task, _ := file.Task(name)
					end := loop.New(loop.Config{Env: r, Task: task, Model: file.Rules(task)}).Run(t.Context()).End
					if world := arm.World(); end.Status != ending.Completed || !strings.Contains(world, want) || strings.Contains(world, feetechsim.Dropped) {
						t.Errorf("it ended %+v, with %s", end, world)
					}
				})
			})
		}
	}
}

func TestMistakesThatTheDriverCannotSeeAreLoadErrorsToo(t *testing.T) {
	for want, edits := range map[string][]string{
		`"camera" is no device with objects to look at`: {"looks_at: arm", "looks_at: camera"},
		"write it like mqtt://host:1883":                {"driver: mqtt", "driver: mqtt\n    broker: localhost"},
	} {
		if _, err := loadCamera(edits...); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "\n") {
			t.Errorf("got %v, want one mistake with %q", err, want)
		}
	}
}
