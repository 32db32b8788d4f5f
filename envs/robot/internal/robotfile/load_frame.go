package robotfile

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
)

// A Framing is what it takes to teach a camera's frame.
type Framing struct {
	File      *File // has just the arm, the camera and the broker. The reading is in pixels.
	Arm       *Device
	Reading   formula.Ref
	FramePath string
	NewKey    string // the value for the reading's key `frame`, if it has none yet
}

// LoadToFrame reads a file whose frames need not be there yet. arm may be empty if there is only one.
func LoadToFrame(path, arm, reading string, more []driver.Driver) (*Framing, error) {
	f := &Framing{}
	f.Reading.Group, f.Reading.Name, _ = strings.Cut(reading, ".")
	data, unread := conf.ReadFile(path)
	devices := conf.Load(path, func(string) ([]byte, error) { return data, unread }).Root().Get("devices")
	var frames []string
	for _, device := range devices.Entries() {
		for _, entry := range device.Value.Get("readings").Entries() {
			frames = append(frames, entry.Value.Get("frame").Path())
		}
	}
	read := func(name string) ([]byte, error) {
		if name == path {
			return data, unread
		} else if slices.Contains(frames, name) {
			return frame.Frame{Homography: frame.Homography{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}.Encode(), nil
		}
		return conf.ReadFile(name)
	}
	l := newLoader(path, read, more)
	if l.readSetup(); l.doc.Err() != nil {
		return nil, l.doc.Err()
	}
	if known := l.objectReadings(); len(known) == 0 {
		return nil, fmt.Errorf("%s has no reading of `type: objects` to map; add one to an mqtt device", path)
	} else if !slices.Contains(known, reading) {
		return nil, fmt.Errorf("%s has no reading %q of `type: objects`; %s", path, reading, conf.Suggest(reading, known))
	}
	node := devices.Get(f.Reading.Group).Get("readings").Get(f.Reading.Name)
	if f.FramePath = node.Get("frame").Path(); f.FramePath == "" {
		f.NewKey = f.Reading.Name + ".json"
		f.FramePath = filepath.Join(filepath.Dir(path), f.NewKey)
	}

	// A pixel must be exact, and from after the person's Enter.
	exact := []conf.Setting{{Key: "resolution", Value: "0"}}
	if !node.Get("retained").Flag() {
		exact = append(exact, conf.Setting{Key: "wait", Value: "true"})
	}
	if f.NewKey != "" { // or it would refuse a message that says it is in pixels
		exact, frames = append(exact, conf.Setting{Key: "frame", Value: f.NewKey}), append(frames, f.FramePath)
	}
	data, err := conf.Set(data, []string{"devices", f.Reading.Group, "readings", f.Reading.Name}, exact)
	if err != nil {
		return nil, fmt.Errorf("%s: the entry of %s must be changed, and %w; write it out plainly", path, reading, err)
	}
	if f.File, err = LoadDevices(path, read, more); err != nil {
		return nil, err
	}
	if f.Arm, err = f.File.teachable(arm); err != nil {
		return nil, err
	}
	if f.Arm.Geometry == nil || f.Arm.Places.Jogged {
		return nil, fmt.Errorf("%s cannot tell where its tool is; a frame needs an arm with `kinematics`", f.Arm.Name)
	}
	f.File.Settings = &settings.Settings{Broker: l.Broker}
	f.File.Devices = slices.DeleteFunc(f.File.Devices, func(d *Device) bool { return d != f.Arm && d.Name != f.Reading.Group })
	return f, nil
}

func (f *File) objectReadings() (names []string) {
	for _, d := range f.Devices {
		for _, reading := range d.Readings {
			if reading.Kind == driver.KindObjects && d.Driver == "mqtt" {
				names = append(names, d.Name+"."+reading.Name)
			}
		}
	}
	return names
}
