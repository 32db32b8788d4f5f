package mqtt_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/mqtt"
)

func TestPixelsAreMappedBeforeTheResolutionIsApplied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "eye.yaml")
	testkit.Must(t, os.WriteFile(path, []byte("readings: {things: {topic: t, type: objects, max_age: 1s, resolution: 2, frame: f.json}}"), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "f.json"), []byte(`{"format": 1, "homography": [[0.25,0,0],[0,1,0],[0,1,1]]}`), 0o600))
	doc := conf.Load(path, conf.ReadFile)
	spec := mqtt.Driver().Configure(doc.Root())
	testkit.Must(t, doc.Err())
	var last driver.Sample
	testkit.Must(t, spec.New(driver.Host{
		Report: func(samples ...driver.Sample) { last = samples[0] },
		Subscribe: func(_ context.Context, receive func(driver.Message)) error {
			for _, step := range [][2]int{{400, 100}, {407, 100}, {408, 102}} {
				receive(driver.Message{Topic: "t", Payload: fmt.Appendf(nil, `{"cup": {"x": %d, "y": 0, "z": 9}, "sky": {"x": 0, "y": -1}}`, step[0])})
				if cup := last.Value.Objects["cup"]; cup["x"] != float64(step[1]) || cup["z"] != 9 || last.Value.Objects["sky"] != nil {
					t.Errorf("pixel %d gave %v", step[0], last)
				}
			}
			return nil
		},
	}).Connect(t.Context()))
}

func TestOnlyObjectsHaveAFrame(t *testing.T) {
	_, _, err := load("x: {topic: t, max_age: 1s, frame: f.json}", "")
	wantError(t, err, "only objects have a frame")
}
