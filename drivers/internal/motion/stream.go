package motion

import "time"

const (
	// Period is the time between setpoints, a little over 60 Hz.
	Period = 16 * time.Millisecond
	// maxStep bounds how far one setpoint advances the profile. A host that
	// was held up therefore finishes late, and never catches up with a jump.
	maxStep = 20 * time.Millisecond
	// A joint has stalled when it has been behind for stallTime without
	// gaining stallProgress, which is well above an encoder's noise.
	stallTime             = 400 * time.Millisecond
	stallProgress Degrees = 0.5
)

// Limits bound a move.
type Limits struct {
	Speed Speed
	// Lead is the furthest that a setpoint may be from its joint. It bounds
	// both the travel that a dead host leaves and the push on an obstacle.
	Lead Degrees
	// Tolerance is how near its target a joint must end.
	Tolerance Degrees
}

// A stream turns a profile into setpoints, at the pace of the slowest joint.
type stream struct {
	profile Profile
	limits  Limits
	elapsed time.Duration
	lags
}

// lags has the joints that are behind.
type lags map[string]lag

// A lag is a spell in which a joint is behind and gets nowhere.
type lag struct {
	at     Degrees
	lasted time.Duration
}

func newStream(from, to Pose, limits Limits, via ...Pose) *stream {
	return &stream{profile: NewProfile(from, to, limits.Speed, via...), limits: limits, lags: lags{}}
}

func (s *stream) aim() error { return nil }

// next returns the setpoint to send, given the time since the last one and
// where the joints are now.
func (s *stream) next(since time.Duration, measured Pose) Pose {
	step := min(since, maxStep)
	s.noteLag(step, measured)
	for _, try := range shorter(step) {
		if setpoint := s.profile.At(s.elapsed + try); setpoint.Gap(measured) <= s.limits.Lead {
			s.elapsed += try
			return setpoint
		}
	}
	return s.profile.At(s.elapsed)
}

// shorter lists the steps to try. Shorter ones slow the arm down, where refusing whole ones would shake it.
func shorter(step time.Duration) [5]time.Duration {
	return [...]time.Duration{step, step * 3 / 4, step / 2, step / 4, step / 8}
}

func (s *stream) noteLag(step time.Duration, measured Pose) {
	allowed := s.limits.Lead
	if s.ended() {
		allowed = s.limits.Tolerance
	}
	// The longest step, so that the verdict does not flicker with the timing.
	for joint, wanted := range s.profile.At(s.elapsed + maxStep) {
		s.note(joint, measured[joint], (wanted-measured[joint]).Abs() > allowed, step)
	}
}

func (l lags) note(joint string, angle Degrees, behind bool, step time.Duration) {
	switch spell, lagging := l[joint]; {
	case !behind:
		delete(l, joint)
	case !lagging || (angle-spell.at).Abs() >= stallProgress:
		l[joint] = lag{at: angle}
	default:
		l[joint] = lag{at: spell.at, lasted: spell.lasted + step}
	}
}

// stalled reports whether a joint is behind and has stopped gaining.
func (l lags) stalled(joint string) bool { return l[joint].lasted >= stallTime }

// arrived reports whether the last setpoint has been given, and every joint is
// within tolerance of it.
func (s *stream) arrived(measured Pose) bool {
	return s.ended() && s.profile.end().Gap(measured) <= s.limits.Tolerance
}

func (s *stream) ended() bool { return s.elapsed >= s.profile.Duration() }
