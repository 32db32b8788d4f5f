package feetech

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

// timeouts are how long each try of a read waits. The first is short, so that a
// bad packet barely interrupts a move. The last outlasts a busy host's pauses.
var timeouts = []time.Duration{30 * time.Millisecond, 120 * time.Millisecond, 400 * time.Millisecond}

// An arm is the driver.Device. Whatever changes in it, its servos included, is
// touched only in a bus transaction, which also keeps reports in order.
type arm struct {
	*config
	host   driver.Host
	bus    *bus.Bus
	servos []*servo
	jaws   *servo // nil without a gripper

	connected bool
	live      bool      // Enable has succeeded, so every servo should have torque
	polledAt  time.Time // when the readings were last reported
	lastFault string    // what the host has been told, while it lasts
}

func newArm(c *config, host driver.Host) *arm {
	paced := *c
	paced.limits.Speed = motion.Speed(host.Pace.Of(float64(c.limits.Speed)))
	a := &arm{config: &paced, host: host, bus: bus.New(host.Port, c.port.Baud)}
	for _, joint := range c.joints {
		s := &servo{joint: joint, maxSag: c.maxSag()}
		a.servos = append(a.servos, s)
		if joint.name == c.gripper {
			a.jaws = s
		}
	}
	return a
}

// read updates the servos that answer, and returns those that do not.
func (a *arm) read(tx *bus.Transaction, span sts.Span, timeouts ...time.Duration) (silent []*servo, err error) {
	ids := make([]sts.ID, len(a.servos))
	for i, s := range a.servos {
		ids[i] = s.id
	}
	replies, err := tx.Read(span, ids, timeouts...)
	for _, s := range a.servos {
		if reply, answered := replies[s.id]; answered {
			s.update(span, reply)
		} else {
			silent = append(silent, s)
		}
	}
	return silent, err
}

// readAll is read for those who need every servo.
func (a *arm) readAll(tx *bus.Transaction, span sts.Span) error {
	silent, err := a.read(tx, span, timeouts...)
	if err == nil && len(silent) > 0 {
		return a.errSilent(silent)
	}
	return err
}

// write sends each of some servos its value for a register.
func write(tx *bus.Transaction, register sts.Register, servos []*servo, value func(*servo) int) error {
	var settings []sts.Setting
	for _, s := range servos {
		settings = append(settings, sts.Setting{ID: s.id, Value: value(s)})
	}
	return tx.Write(register, settings)
}

func (a *arm) errSilent(silent []*servo) error {
	path := a.host.Port.Path()
	switch len(silent) {
	case 1:
		return fmt.Errorf("%s does not answer on %s; check its cable and the arm's power supply", silent[0], path)
	case len(a.servos):
		return fmt.Errorf("no servo answers on %s; check the arm's power supply, the cable to the first servo, `port:` and `baud:`", path)
	default:
		return fmt.Errorf("%s do not answer on %s; check the cable to the first of them, and the arm's power supply", list(silent), path)
	}
}

// here is where the joints were last measured.
func (a *arm) here() motion.Pose {
	pose := make(motion.Pose, len(a.servos))
	for _, s := range a.servos {
		pose[s.name] = s.angle()
	}
	return pose
}

// where returns the servos that pass a test.
func (a *arm) where(pass func(*servo) bool) []*servo {
	return slices.DeleteFunc(slices.Clone(a.servos), func(s *servo) bool { return !pass(s) })
}

func list(servos []*servo) string {
	names := make([]string, len(servos))
	for i, s := range servos {
		names[i] = s.String()
	}
	return strings.Join(names, ", ")
}
