package robot

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trigger"
)

// Triggers returns the file's triggers. Only a Robot's can tell whether a `when` holds.
func (f *File) Triggers() (triggers []trigger.Trigger) {
	for _, t := range f.contents.Triggers {
		triggers = append(triggers, t.Trigger)
	}
	return triggers
}

// Keeps reports whether a completed task may leave any device on.
func (f *File) Keeps() bool {
	return slices.ContainsFunc(f.contents.Devices, func(d *robotfile.Device) bool { return d.Keeps > 0 })
}

// Unattended returns the robot's part of what a supervisor needs to run it with nobody there.
func (r *Robot) Unattended() supervise.Unattended {
	u := supervise.Unattended{Now: r.devices.Now, Interlocks: &restingInterlocks{interlocks{r}, func() {}}, Breached: r.breached}
	u.NeedsClock = slices.ContainsFunc(r.file.Devices, (*robotfile.Device).IsClock)
	for _, t := range r.file.Triggers {
		if t.Condition != nil {
			t.When = func() (bool, error) { return t.Condition.Holds(r.view().Value) }
		}
		u.Triggers = append(u.Triggers, t.Trigger)
	}
	return u
}

func (r *Robot) breached() error { return r.view().Breached() }

// restingInterlocks are notified beside a run's, and not in their place.
type restingInterlocks struct {
	interlocks
	leave func()
}

func (i *restingInterlocks) Notify(changed func()) {
	i.leave()
	i.leave = i.devices.Readings.Listen(changed)
}

// NameOf returns the name of a robot file's robot, whatever else is wrong with the file. It is "" if there is no telling.
func NameOf(path string) string {
	root := conf.Load(path, conf.ReadFile).Root()
	if !root.IsMap() {
		return ""
	}
	return cmp.Or(root.Get("name").Text(), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
}
