package feetech

import (
	"cmp"
	"fmt"
	"time"

	"s1edge/drivers/feetech/internal/sts"
)

// A joint is overloaded once it has worked at strainShare of its torque limit
// for strainTime. That is half the time that the servo's own protection takes
// to let the arm fall, and that protection may never trip while goals stream.
const (
	strainShare = 0.9
	strainTime  = time.Second
)

var alarms = []struct {
	bit     int
	meaning string
}{
	{sts.AlarmVoltage, "a voltage out of range; check that the power supply is on and matches the servos"},
	{sts.AlarmEncoder, "an encoder fault; switch the arm off and on, and replace the servo if it comes back"},
	{sts.AlarmTemperature, "overheating; " + coolDown},
	{sts.AlarmCurrent, "too much current; look for a jam, then switch the arm off and on"},
	{sts.AlarmOverload, "an overload, and has cut its torque; support the arm, take the load off, then switch it off and on"},
}

// diagnose returns the first thing that the latest reading shows to be wrong.
// Its wording is the same for as long as the fault lasts.
func (a *arm) diagnose() error {
	var first error
	for _, s := range a.servos {
		a.noteStrain(s)
		first = cmp.Or(first, a.diagnoseServo(s))
	}
	return first
}

func (a *arm) noteStrain(s *servo) {
	limit := percent(s.table.Get(sts.TorqueLimit)) / 10
	switch {
	case s == a.jaws || s.limp() || s.load() < limit*strainShare: // a grip is meant to be at its limit
		s.strainedSince = time.Time{}
	case s.strainedSince.IsZero():
		s.strainedSince = s.measuredAt
	}
}

func (a *arm) diagnoseServo(s *servo) error {
	status := s.table.Get(sts.Status)
	for _, alarm := range alarms {
		if status&alarm.bit != 0 {
			return fmt.Errorf("%s reports %s", s, alarm.meaning)
		}
	}
	switch {
	case status != 0:
		return fmt.Errorf("%s reports error bits %#02x, which its manual does not list; switch the arm off and on", s, status)
	// A goal that arrives just after a restart hides it, by turning torque
	// back on. The speed limit is gone all the same.
	case a.live && (s.limp() || s.table.Get(sts.GoalSpeed) != a.speedLimit(s)):
		return fmt.Errorf("%s has lost its torque or its settings, most likely in a brown-out; support the arm, and check its power supply", s)
	case !s.strainedSince.IsZero() && s.measuredAt.Sub(s.strainedSince) >= strainTime:
		return fmt.Errorf("%s is overloaded: it has worked at its torque limit for %v; take the load off, or clear what it pushes against", s, strainTime)
	}
	return nil
}
