package robot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// LoadArms reads just the arms of a file whose torque can be taken off: the one
// named, or all. The rest of the file need not be sound.
func LoadArms(path, name string, more ...driver.Driver) (*File, error) {
	file, err := loadDevices(path, conf.ReadFile, more)
	file.devices = slices.DeleteFunc(file.devices, func(d *device) bool {
		return !d.sound || d.Places == nil || d.Places.Jogged || name != "" && d.name != name
	})
	if len(file.devices) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no such arm whose torque can be taken off, as a Feetech arm's can; use the power switch", path))
	}
	return file, nil
}

// Hands are a person's hands on a robot's arms. No interlock is watched, since
// they must be able to reach in, and to let a hot arm cool. Nothing that they
// do is a motion, and nothing follows their stop.
type Hands struct {
	*Robot
	latch *stop.Latch
}

// Hands returns the hands on a robot from LoadArms.
func (r *Robot) Hands() Hands { return Hands{r, stop.NewLatch(r.Safety().Targets)} }

// Stop holds what has torque, and leaves limp what is limp.
func (h Hands) Stop(cause ending.Cause) stop.Report {
	h.latch.Trip(cause)
	return h.latch.Wait()
}

// Arms returns the names of the arms.
func (h Hands) Arms() []string { return h.file.deviceNames() }

// Measure reads the arms, and returns where the lesson's is.
func (h Hands) Measure(lesson *Lesson) ([]conf.Setting, error) {
	if _, err := h.freshView(h.latch.Armed()); err != nil {
		return nil, err
	}
	return lesson.Where(h.Robot)
}

// Stopped is done from the moment of a stop.
func (h Hands) Stopped() context.Context { return h.latch.Armed() }

// Watch connects, and keeps the readings fresh. A fault stops.
func (h Hands) Watch() error {
	h.panel.onChange(func() {
		if fault := h.panel.now().fault; fault != nil {
			h.latch.Trip(ending.Of(fault, ending.DeviceError))
		}
	})
	return h.each(func(l *link) error { return l.connect(h.latch.Armed()) })
}

// Relax takes the torque off. Unless gripperToo is set, a grip is kept.
func (h Hands) Relax(gripperToo bool) error {
	return h.each(func(l *link) error {
		s, err := l.session(h.latch.Armed(), anySession)
		if err == nil {
			err = s.call(h.latch.Armed(), l.usualDeadline(), func(d driver.Device) error { return d.(driver.Relaxer).Relax(h.latch.Permit(), gripperToo) })
		}
		return l.fault(err)
	})
}

// Hold puts the torque back, with each joint where it stands. It fails, and can
// be tried again, if one is outside its limits.
func (h Hands) Hold() error {
	return h.each(func(l *link) error {
		return l.use(h.latch.Permit(), func(d driver.Device) error { return d.Enable(h.latch.Permit()) })
	})
}
