package frame_test

import (
	"io/fs"
	"math"
	"reflect"
	"strings"
	"testing"

	"s1edge/drivers/conf"
	"s1edge/drivers/frame"
)

// oblique is a mirror, as a view from above is, and has its horizon at y = -1024.
var oblique = frame.Homography{{0, -0.5, 400}, {-0.5, 0, 160}, {0, 1. / 1024, 1}}

func read(text string) (*frame.Frame, error) {
	doc := conf.Load("robot.yaml", func(path string) ([]byte, error) {
		if path == "robot.yaml" {
			return []byte("frame: f.json"), nil
		} else if text == "missing" {
			return nil, fs.ErrNotExist
		}
		return []byte(text), nil
	})
	return frame.Read(doc.Root().Get("frame")), doc.Err()
}

func TestAFrameIsReadAsItWasWritten(t *testing.T) {
	written := frame.Frame{Homography: oblique, Arm: "arm", MarkerHeight: 25, Touches: []frame.Touch{{Pixel: [2]float64{1e-7, 2}, Angles: map[string]float64{"elbow": -3.5}}}}
	written.Homography[2][0] = 1e-9
	if got, err := read(string(written.Encode())); err != nil || !reflect.DeepEqual(*got, written) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadFileIsAMistakeThatSaysToTeach(t *testing.T) {
	const head = `{"format": 1, "homography": [[1,0,0],[0,1,0],`
	for text, want := range map[string]string{
		"missing":             "does not exist",
		"":                    "empty",
		"null":                "",
		"[1]":                 "not a frame file",
		`{"format": 2}`:       "not a frame file",
		`{"format": 1}`:       "three rows",
		head + `[0,1]]}`:      "three rows",
		head + `[0,0,1,1]]}`:  "three rows",
		head + `[0,null,1]]}`: "three rows",
		head + `[0,0,NaN]]}`:  "three rows",
		head + `[1,1,0]]}`:    "have an inverse",
		head + `[0,0,1]], "touches": [{"pixel": [1]}]}`:                                                  "two numbers",
		head + `[0,0,1]], "touches": [` + strings.Repeat(`{"pixel": [1,2]},`, frame.MaxTouches+1) + `]}`: "40 touches",
	} {
		if got, err := read(text); got != nil || err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--frame") {
			t.Errorf("%.80s: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestAYawIsCarriedAsADirectionThereAndBack(t *testing.T) {
	back, _ := oblique.Inverse()
	for yaw := -170.; yaw < 180; yaw += 20 {
		pixel := map[string]float64{"x": 100, "y": 300, "z": 7, "yaw": yaw}
		got := oblique.Object(pixel)
		ahead, _ := oblique.Point([2]float64{100 + 50*math.Cos(yaw*math.Pi/180), 300 + 50*math.Sin(yaw*math.Pi/180)})
		if want := math.Atan2(ahead[1]-got["y"], ahead[0]-got["x"]) * 180 / math.Pi; math.Abs(got["yaw"]-want) > 1e-6 || got["z"] != 7 {
			t.Errorf("%v became %v, want a yaw of %g", pixel, got, want)
		}
		for key, want := range pixel {
			if returned := back.Object(got)[key]; math.Abs(returned-want) > 1e-6 {
				t.Errorf("%s went from %g to %g", key, want, returned)
			}
		}
	}
}

func TestWhatHasNoPlaceOnTheTableIsUnknown(t *testing.T) {
	for _, object := range []map[string]float64{nil, {"x": 0, "y": -1024}, {"x": 0, "y": -2000}, {"x": 1e308, "y": -1023.999}} {
		if got := oblique.Object(object); got != nil {
			t.Errorf("%v became %v", object, got)
		}
	}
}
