package feetech

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
)

// Connect checks every servo against the robot file. It only reads.
func (a *arm) Connect(ctx context.Context) error {
	return a.bus.Use(ctx, a.identify)
}

func (a *arm) identify(tx *bus.Transaction) error {
	if silent, err := a.read(tx, sts.Everything, timeouts...); err != nil {
		return err
	} else if len(silent) > 0 {
		return a.explainMissing(tx, silent)
	}
	for _, s := range a.servos {
		if err := a.checkSetup(s); err != nil {
			return err
		}
	}
	a.connected = true
	a.report()
	return a.diagnose()
}

func (a *arm) checkSetup(s *servo) error {
	limits, offset := s.limits(), s.table.Get(sts.HomingOffset)
	switch model := s.table.Get(sts.Model); {
	case !s.knownModel():
		return fmt.Errorf("%s is model %d, not an STS3215 (%d) or STS3250 (%d); check `port:` and the joint's id", s, model, sts.STS3215, sts.STS3250)
	case s.table.Get(sts.Mode) == sts.WheelMode:
		return fmt.Errorf("%s is in mode 1, that of a wheel such as a LeKiwi's, and would turn without end; "+
			"leave a wheel out of the arm's joints, or give a joint position mode with lerobot-calibrate", s)
	case s.table.Get(sts.Mode) != sts.PositionMode:
		return fmt.Errorf("%s is in mode %d, in which it could turn without end; set position mode (register 33 to 0), as lerobot-calibrate does",
			s, s.table.Get(sts.Mode))
	case s.table.Get(sts.Phase)&sts.PhaseMultiTurn != 0:
		return fmt.Errorf("%s counts whole turns, so its angles cannot be trusted; clear bit 4 of register 18, as LeRobot does when it connects", s)
	case a.calibrated && s.wrapped():
		return fmt.Errorf("the calibration gives %s a range of %d to %d, or %.0f degrees, which that joint cannot turn: its count wrapped round, "+
			"so it could move the wrong way; run lerobot-calibrate again, with the joint at the middle of its travel when you first press Enter",
			s, s.travel.Min, s.travel.Max, 2*s.travel.Reach())
	case a.calibrated && (limits != s.travel || offset != s.homingOffset):
		return fmt.Errorf("%s has range %d to %d and homing offset %d, but the calibration file says %d to %d and %d; "+
			"the file is another arm's or out of date, so name the right one or run lerobot-calibrate",
			s, limits.Min, limits.Max, offset, s.travel.Min, s.travel.Max, s.homingOffset)
	case limits.Min >= limits.Max || limits.Max > sts.LastTick:
		return fmt.Errorf("%s has position limits %d and %d, which are no range within one turn; run lerobot-calibrate", s, limits.Min, limits.Max)
	}
	// Without a calibration file, this is the first that is known of the range.
	for _, name := range a.poseNames {
		if angle := a.poses[name][s.name]; angle.Abs() > limits.Reach() {
			return fmt.Errorf("pose %q puts %s at %g degrees, but its limits allow %.1f either way; correct the pose", name, s, angle, limits.Reach())
		}
	}
	return nil
}

// explainMissing is errSilent for an arm that has not answered yet. It looks for
// other servos on the bus first: if they answer, the line itself is sound.
func (a *arm) explainMissing(tx *bus.Transaction, silent []*servo) error {
	var found []string
	wheels := true
	// One at a time, since a sync read ends at the first ID that nobody has.
	for id := sts.ID(1); id <= maxJoints && !a.connected; id++ {
		if slices.ContainsFunc(a.servos, func(s *servo) bool { return s.id == id }) {
			continue
		}
		replies, err := tx.Read(sts.Mode.Span, []sts.ID{id}, timeouts[0])
		if err != nil {
			return err
		}
		if reply, answered := replies[id]; answered {
			found, wheels = append(found, strconv.Itoa(int(id))), wheels && reply.Data[0] == sts.WheelMode
		}
	}
	ids, path := strings.Join(found, ", "), a.host.Port.Path()
	switch {
	case len(found) == 0, wheels && len(silent) < len(a.servos): // a LeKiwi has both on one bus
		return a.errSilent(silent)
	case wheels:
		return fmt.Errorf("%s has wheel servos (id %s), as a LeKiwi's base does, but not %s; "+
			"give the arm's own port as `port:`, or connect the arm to this bus", path, ids, list(silent))
	}
	return fmt.Errorf("%s has servos that the robot file does not list (id %s), but not %s; "+
		"correct `port:` or the joints' ids, or number the servos with lerobot-setup-motors", path, ids, list(silent))
}
