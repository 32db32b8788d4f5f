package robot

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
)

const besideTheArm = "    keep_out: {mug: {x: [120, 160], y: [170, 210], z: [0, 90]}}\n    poses:"

// stackSeeing returns the stack example at home, as if its camera had just seen these objects. It opens no device.
func stackSeeing(t testing.TB, objects map[string]driver.Object, edits ...string) (r *Robot, see func()) {
	t.Helper()
	file, err := load("../examples/stack.yaml", func(path string) ([]byte, error) {
		data, err := os.ReadFile(path)
		return []byte(strings.NewReplacer(append(edits, "    poses:", besideTheArm)...).Replace(string(data))), err
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r = New(file, Options{})
	see = func() {
		samples := []driver.Sample{{Name: "holding", Value: driver.Flag(false)}}
		for joint, angle := range map[string]float64{"shoulder_pan": 0, "shoulder_lift": -45, "elbow_flex": 20, "wrist_flex": 70, "wrist_roll": 0, "gripper": -50} {
			samples = append(samples, driver.Sample{Name: joint + "_angle", Value: driver.Number(angle)})
		}
		r.devices.Readings.Report("arm", samples)
		r.devices.Readings.Report("camera", []driver.Sample{{Name: "blocks", Value: driver.Value{Kind: driver.KindObjects, Objects: objects}}})
	}
	see()
	return r, see
}

func TestWhatCannotBeReachedIsWithheldWithItsReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near := func(y float64) driver.Object { return driver.Object{"x": 200, "y": y, "yaw": 10} }
		r, _ := stackSeeing(t, map[string]driver.Object{
			"c": near(0), "a": near(-30), "d": near(-60), "b": near(-90),
			"far": {"x": 330, "y": 0}, "blurred": nil, "by the mug": {"x": 150, "y": 150}, "behind the mug": {"x": 20, "y": 200},
		}, "x: [0, 340]", "x: [-50, 340]")
		now := r.view()
		offer, withheld, _ := r.file.Actions[0].Offer(now.Value, now.Memory)
		if got := namesOf(offer.Params[0].Options, func(o action.Option) string { return o.Value.String() }); !slices.Equal(got, []string{"a", "b", "c", "d"}) {
			t.Errorf("the choices are %q", got)
		}
		reasons := map[string]string{"far": "out of reach", "blurred": `"blurred" is unknown`, "by the mug": `would enter keep-out "mug"`, "behind the mug": "on the way"}
		for _, w := range withheld {
			if want := reasons[w.Value.String()]; want != "" && strings.Contains(w.Why, want) {
				delete(reasons, w.Value.String())
			}
		}
		if len(reasons) > 0 {
			t.Errorf("withheld: %+v; want %v", withheld, reasons)
		}
	})
}

// BenchmarkPlanning offers two actions of three and four reaches, for each of 20 objects, beside a keep-out.
func BenchmarkPlanning(b *testing.B) {
	objects := map[string]driver.Object{}
	for i := range 20 {
		objects[fmt.Sprint("block ", i)] = driver.Object{"x": float64(150 + 20*(i%4)), "y": float64(-120 + 35*(i/4)), "yaw": float64(17 * i)}
	}
	r, see := stackSeeing(b, objects, `when: arm.holding and memory.gripper != "nothing" and`, "when:")
	for b.Loop() {
		see()
		now := r.view()
		for _, a := range r.file.Actions {
			if offer, withheld, _ := a.Offer(now.Value, now.Memory); len(offer.Params) == 0 || len(withheld) > 0 {
				b.Fatal(withheld)
			}
		}
	}
}
