package device

import (
	"context"
	"errors"

	"s1edge/drivers/driver"
	"s1edge/runtime/stop"
)

// A readOnlyDevice is a device of a robot that is ReadOnly. Whoever holds it can only read.
type readOnlyDevice struct{ driver.Device }

var errReadOnly = errors.New("it was opened only to be read")

func (readOnlyDevice) Enable(context.Context) error                  { return errReadOnly }
func (readOnlyDevice) Do(context.Context, string, driver.Args) error { return errReadOnly }
func (readOnlyDevice) Stop(context.Context) error                    { return errReadOnly }

// Examiner opens a device of a set that is ReadOnly, and returns its driver's own checks, or nil.
func (c *Connection) Examiner(ctx context.Context) (driver.Examiner, error) {
	s, err := c.session(ctx, anySession)
	if err != nil {
		return nil, err
	}
	examiner, _ := s.Device.(readOnlyDevice).Device.(driver.Examiner)
	return examiner, nil
}

// RefreshOne polls the device of a name.
func (set *Set) RefreshOne(ctx context.Context, name string) error {
	return set.Each(func(c *Connection) error {
		if c.Name != name {
			return nil
		}
		return c.use(ctx, func(d driver.Device) error { return d.Refresh(ctx) })
	})
}

// Relax takes the torque off arms that need not pass their checks, since one may be too hot to.
func (set *Set) Relax(latch *stop.Latch, gripperToo bool) error {
	return set.Each(func(c *Connection) error {
		if c.Places == nil {
			return nil // a camera
		}
		s, err := c.session(latch.Armed(), anySession)
		if err == nil {
			err = s.call(latch.Armed(), c.usualDeadline(), func(d driver.Device) error { return d.(driver.Relaxer).Relax(latch.Permit(), gripperToo) })
		}
		return c.fault(err)
	})
}
