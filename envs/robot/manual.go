package robot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// LoadArms reads just the arms of a file whose torque can be taken off: the one
// named, or all. The rest of the file need not be sound.
func LoadArms(path, name string, more ...driver.Driver) (*File, error) {
	file, err := robotfile.LoadDevices(path, conf.ReadFile, more)
	file.Devices = slices.DeleteFunc(file.Devices, func(d *robotfile.Device) bool {
		return !d.Valid || d.Places == nil || d.Places.Jogged || name != "" && d.Name != name
	})
	if len(file.Devices) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no such arm whose torque can be taken off, as a Feetech arm's can; use the power switch", path))
	}
	return fileOf(file, nil)
}

// Manual is a robot whose arms a person moves by hand. No interlock is watched, since
// they must be able to reach in, and to let a hot arm cool. Nothing that they
// do is a motion, and nothing follows their stop.
type Manual struct {
	*Robot
	latch *stop.Latch
}

// Manual hands a robot from LoadArms to a person.
func (r *Robot) Manual() Manual { return Manual{r, stop.NewLatch(r.Safety().Targets)} }

// Stop holds what has torque, and leaves limp what is limp.
func (m Manual) Stop(cause ending.Cause) stop.Report {
	m.latch.Stop(cause)
	return m.latch.Keep(m.latch.Wait(), nil) // a call may have ended since the first stop
}

// Arms returns the names of the arms.
func (m Manual) Arms() []string { return m.file.DeviceNames() }

// Measure reads the arms, and returns where the one that is being taught is.
func (m Manual) Measure(teach *Teach) ([]conf.Setting, error) {
	if _, err := m.freshView(m.latch.Armed()); err != nil {
		return nil, err
	}
	return teach.Where(m.Robot)
}

// Stopped is done from the moment of a stop.
func (m Manual) Stopped() context.Context { return m.latch.Armed() }

// Watch connects, and keeps the readings fresh. A fault stops.
func (m Manual) Watch() error {
	m.devices.Readings.Notify(func() {
		if fault := m.devices.Readings.Snapshot().Fault; fault != nil {
			m.latch.Trip(ending.Of(fault, ending.DeviceError))
		}
	})
	return m.devices.Connect(m.latch.Armed(), func(error) {})
}

// Relax takes the torque off. Unless gripperToo is set, a grip is kept.
func (m Manual) Relax(gripperToo bool) error { return m.devices.Relax(m.latch, gripperToo) }

// Hold puts the torque back, with each joint where it stands. It fails, and can
// be tried again, if one is outside its limits.
func (m Manual) Hold() error {
	err := m.devices.Enable(m.latch.Permit(), func(error) {})
	if err != nil && slices.ContainsFunc(m.devices.Connections, func(c *device.Connection) bool { return !c.Connected() }) {
		m.latch.Trip(ending.Of(err, ending.DeviceError)) // its driver has panicked
	}
	return err
}
