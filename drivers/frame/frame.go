// Package frame maps a camera's pixels onto the table, and reads and writes the file that says how.
package frame

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"

	"s1edge/drivers/conf"
)

const (
	format = 1
	// MaxTouches bounds the touches of one frame.
	MaxTouches = 40
	// MaxHeight bounds a marker's height, in mm.
	MaxHeight = 200
)

// A Frame is a camera's view of the table, and the touches that it was fitted to, if any.
type Frame struct {
	Homography   Homography // from pixels to mm in the arm's base frame, at the marker's height
	Arm          string
	MarkerHeight float64 // of its top above the table, in mm
	Touches      []Touch
}

// A Touch is where the camera saw a marker, and what the joints read with the tool on it.
type Touch struct {
	Pixel  [2]float64         `json:"pixel"`
	Angles map[string]float64 `json:"angles"`
}

// Read reads the file that a node names. It notes any mistake, and may then return nil.
func Read(named conf.Node) *Frame {
	const fix = "write it with `s1edge teach FILE --frame DEVICE.READING`"
	if named.Text() == "" && !named.IsMap() && !named.IsList() {
		named.Errorf("`frame` names no file; name one, and %s", fix)
	}
	root := named.Include(fix)
	if !root.Exists() {
		return nil
	}
	if !root.IsMap() || root.Get("format").Text() != fmt.Sprint(format) {
		root.Errorf("this is not a frame file of format %d; update s1edge, or %s", format, fix)
		return nil
	}
	root.Only("format", "homography", "arm", "marker_height", "touches")
	f := &Frame{Arm: root.Get("arm").Text(), MarkerHeight: root.Get("marker_height").NumberIn(0, MaxHeight, 0)}
	rows := root.Get("homography").Items()
	sound := len(rows) == len(f.Homography)
	for i := 0; sound && i < len(rows); i++ {
		sound = readNumbers(rows[i], f.Homography[i][:])
	}
	if _, invertible := f.Homography.Inverse(); !sound || !invertible {
		root.Errorf("`homography` must be three rows of three numbers, and have an inverse; %s", fix)
		return nil
	}
	for i, item := range root.Get("touches").Items() {
		item.Only("pixel", "angles")
		touch := Touch{Angles: map[string]float64{}}
		if i == MaxTouches || !readNumbers(item.Get("pixel"), touch.Pixel[:]) {
			item.Errorf("there may be %d touches, each with a `pixel` of two numbers; %s", MaxTouches, fix)
			return nil
		}
		for _, joint := range item.Get("angles").Entries() {
			touch.Angles[joint.Name] = joint.Value.NumberIn(-360, 360, 0)
		}
		f.Touches = append(f.Touches, touch)
	}
	return f
}

func readNumbers(list conf.Node, into []float64) bool {
	items := list.Items()
	for i, item := range items {
		if i == len(into) || !item.IsNumber() {
			return false
		}
		into[i] = item.Number()
	}
	return len(items) == len(into)
}

// Encode returns the file's text, with a touch to a line. Its numbers must be finite.
func (f Frame) Encode() []byte {
	text := func(value any) string { encoded, _ := json.Marshal(value); return string(encoded) }
	var touches []string
	for _, touch := range f.Touches {
		touches = append(touches, "\n    "+text(touch))
	}
	return fmt.Appendf(nil, "{\n  \"format\": %d,\n  \"homography\": %s,\n  \"arm\": %s,\n  \"marker_height\": %s,\n  \"touches\": [%s\n  ]\n}\n",
		format, text(f.Homography), text(f.Arm), text(f.MarkerHeight), strings.Join(touches, ","))
}

// A Homography takes (x, y, 1) to (x′w, y′w, w). Its sign matters: w is positive on this side of the horizon.
type Homography [3][3]float64

// Point maps a point. It is false at or beyond the horizon.
func (h Homography) Point(p [2]float64) (mapped [2]float64, ok bool) {
	row := func(i int) float64 { return h[i][0]*p[0] + h[i][1]*p[1] + h[i][2] }
	mapped = [2]float64{row(0) / row(2), row(1) / row(2)}
	return mapped, row(2) > 0 && finite(mapped[0]+mapped[1])
}

// Object maps an object's x, y and yaw, and leaves its z. It is nil for nil, and at or beyond the horizon.
func (h Homography) Object(object map[string]float64) map[string]float64 {
	at, ok := h.Point([2]float64{object["x"], object["y"]})
	if object == nil || !ok {
		return nil
	}
	mapped := maps.Clone(object)
	mapped["x"], mapped["y"] = at[0], at[1]
	if yaw, has := object["yaw"]; has {
		sin, cos := math.Sincos(math.Remainder(yaw, 360) * math.Pi / 180)
		rate := func(i int) float64 { return h[i][0]*cos + h[i][1]*sin } // of a row, along the yaw
		mapped["yaw"] = math.Atan2(rate(1)-at[1]*rate(2), rate(0)-at[0]*rate(2)) * 180 / math.Pi
	}
	return mapped
}

// Inverse is false if there is none.
func (h Homography) Inverse() (inverse Homography, ok bool) {
	cofactor := func(i, j int) float64 {
		return h[(i+1)%3][(j+1)%3]*h[(i+2)%3][(j+2)%3] - h[(i+1)%3][(j+2)%3]*h[(i+2)%3][(j+1)%3]
	}
	determinant := h[0][0]*cofactor(0, 0) + h[0][1]*cofactor(0, 1) + h[0][2]*cofactor(0, 2)
	ok = finite(determinant)
	for i := range 3 {
		for j := range 3 {
			inverse[i][j] = cofactor(j, i) / determinant
			ok = ok && finite(inverse[i][j])
		}
	}
	return inverse, ok
}

func finite(number float64) bool { return !math.IsNaN(number) && !math.IsInf(number, 0) }
