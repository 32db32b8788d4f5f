package motion

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"
)

// idealServos are at each setpoint as soon as it is sent, but for the one that is stuck.
type idealServos struct {
	here    Pose
	stuck   string
	shaking bool
}

func (s *idealServos) Measure() (Pose, error) { return maps.Clone(s.here), nil }
func (s *idealServos) Settled(Pose) bool      { return !s.shaking }

func (s *idealServos) Send(_ context.Context, setpoint Pose) error {
	for joint, angle := range setpoint {
		if joint != s.stuck {
			s.here[joint] = angle
		}
	}
	return nil
}

var testMove = Move{From: Pose{"a": 0, "b": 0}, To: Pose{"a": 90, "b": 45}, Limits: Limits{Speed: 90, Lead: 4.5, Tolerance: 1}}

// run carries out testMove in virtual time.
func (s *idealServos) run(t *testing.T, openLoop bool) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		s.here = maps.Clone(testMove.From)
		began, use := time.Now(), func(_ context.Context, step func(Servos) error) error { return step(s) }
		err = Executor{Use: use, Period: Period, OpenLoop: openLoop}.Run(t.Context(), testMove)
		took = time.Since(began)
	})
	return took, err
}

func TestAMoveEndsAtItsTarget(t *testing.T) {
	servos := new(idealServos)
	if _, err := servos.run(t, false); err != nil || !maps.Equal(servos.here, testMove.To) {
		t.Errorf("it ended at %v with %v", servos.here, err)
	}
}

func TestAStallNamesItsJointUnlessTheLoopIsOpen(t *testing.T) {
	_, err := (&idealServos{stuck: "b"}).run(t, false)
	if stall, _ := errors.AsType[StallError](err); !maps.Equal(stall.At, Pose{"b": 0}) {
		t.Errorf("got %v, want b stalled at 0", err)
	}
	if _, err := (&idealServos{stuck: "b"}).run(t, true); err != nil {
		t.Errorf("with an open loop, got %v", err)
	}
}

func TestAMoveThatNeverSettlesTimesOut(t *testing.T) {
	if took, err := (&idealServos{shaking: true}).run(t, false); !errors.Is(err, ErrTimeout) || (took-testMove.Timeout()).Abs() > Period {
		t.Errorf("got %v after %v, want a timeout after %v", err, took, testMove.Timeout())
	}
}

func TestASetpointThatIsRefusedIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		servos, move, tooFar := &idealServos{here: maps.Clone(testMove.From)}, testMove, errors.New("too far")
		move.Via = []Pose{{"a": 0, "b": 30}}
		move.Check = func(setpoint Pose) error { return map[bool]error{true: tooFar}[setpoint["a"] > 10] }
		err := Executor{Use: func(_ context.Context, step func(Servos) error) error { return step(servos) }, Period: Period}.Run(t.Context(), move)
		if a, b := servos.here["a"], servos.here["b"]; !errors.Is(err, tooFar) || a > 10 || a < 8 || b < 30 {
			t.Errorf("it ended at %v with %v", servos.here, err)
		}
	})
}

// trippingServos end the move as they are measured, as a reading that trips an interlock does.
type trippingServos struct {
	idealServos
	trip func()
}

func (s *trippingServos) Measure() (Pose, error) {
	s.trip()
	return s.idealServos.Measure()
}

func TestAStepGoesNoFurtherThanAMeasurementThatEndsTheMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, trip := context.WithCancel(t.Context())
		servos := &trippingServos{idealServos{here: maps.Clone(testMove.From)}, trip}
		err := Executor{Use: func(_ context.Context, step func(Servos) error) error { return step(servos) }, Period: Period}.Run(ctx, testMove)
		if !errors.Is(err, context.Canceled) || !maps.Equal(servos.here, testMove.From) {
			t.Errorf("it ended at %v with %v", servos.here, err)
		}
	})
}
