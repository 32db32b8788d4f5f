package motion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"s1edge/drivers/driver"
)

// ErrTimeout ends a move that has outlasted its Timeout.
var ErrTimeout = errors.New("the move took too long")

// A StallError ends a move in which a joint is behind and has stopped gaining.
type StallError struct {
	At Pose // of the joints that have stalled, and no others
}

func (e StallError) Error() string { return fmt.Sprintf("stalled at %v", e.At) }

// A Move takes the joints in To, a gripper's as well as any other, to those angles.
type Move struct {
	From, To Pose
	Via      []Pose // on the way, in order
	Limits   Limits
	// Check, if set, is given each setpoint before it is sent, and ends the move by refusing one.
	Check func(setpoint Pose) error
}

// Timeout is how long the move may take. Stalls are caught much sooner, so it
// leaves room for slow servos and a busy host.
func (m Move) Timeout() time.Duration {
	return 5*NewProfile(m.From, m.To, m.Limits.Speed, m.Via...).Duration() + 5*time.Second
}

// Servos are a driver's side of one step of a move.
type Servos interface {
	// Measure returns where all of the arm's joints are, or why they must not move.
	Measure() (Pose, error)
	// Settled reports whether a move may end at a setpoint, going by that measurement.
	Settled(setpoint Pose) bool
	// Send writes a setpoint, unless the servos have it already.
	Send(ctx context.Context, setpoint Pose) error
}

// An Executor streams setpoints to an arm. All motion goes through it. A hold,
// at a stop or at start-up, is no motion: the driver writes that itself.
type Executor struct {
	// Use runs a step with the sole use of the servos, unless ctx is done by then.
	Use    func(ctx context.Context, step func(Servos) error) error
	Period time.Duration // between setpoints
	// OpenLoop is for servos that give no feedback. The last setpoint stands in for
	// their position, and a slow step delays the next, so that two never come together.
	OpenLoop bool
}

// A course gives a run its setpoints: a stream those of a Move, and a pursuer those of a Pursuit.
type course interface {
	aim() error // takes up any new goal
	next(since time.Duration, measured Pose) Pose
	arrived(measured Pose) bool
	stalled(joint string) bool
}

// A run is a motion in progress.
type run struct {
	course   course
	check    func(Pose) error
	openLoop bool
	deadline time.Time // zero if only its context limits it
	setpoint Pose      // the latest
	setAt    time.Time
	arrived  bool
}

// Run takes a step each period until the joints have settled at the target. If
// it fails, they are left with a setpoint that is within the move's lead.
func (e Executor) Run(ctx context.Context, move Move) error {
	r := run{course: newStream(move.From, move.To, move.Limits, move.Via...), check: move.Check, openLoop: e.OpenLoop, setpoint: move.From, setAt: time.Now()}
	r.deadline = r.setAt.Add(move.Timeout())
	r.arrived = e.OpenLoop && r.course.arrived(move.From) // with nowhere to go, and nothing to measure
	return e.run(ctx, &r)
}

// Follow is Run for a pursuit. That may never end by itself, so ctx must.
func (e Executor) Follow(ctx context.Context, p Pursuit) error {
	return e.run(ctx, &run{course: &pursuer{Pursuit: p, lags: lags{}, setpoint: p.From}, check: p.Check, openLoop: e.OpenLoop, setpoint: p.From, setAt: time.Now()})
}

func (e Executor) run(ctx context.Context, r *run) error {
	ticker := time.NewTicker(e.Period)
	defer ticker.Stop()
	for !r.arrived {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		began := time.Now()
		if err := e.Use(ctx, func(servos Servos) error { return r.step(ctx, servos) }); err != nil {
			return err
		}
		if e.OpenLoop && time.Since(began) > e.Period {
			ticker.Reset(e.Period)
		}
	}
	return nil
}

// step measures the arm, takes the next setpoint from the course, checks, and only then
// sends. Every setpoint leaves from here, so a rule for all motion belongs among its checks.
func (r *run) step(ctx context.Context, servos Servos) error {
	here, err := servos.Measure()
	// What was measured may have tripped an interlock, whose stop now waits for the servos.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := r.course.aim(); err != nil {
		return err
	}
	if r.openLoop {
		here = r.setpoint
	}
	now := time.Now()
	r.setpoint, r.setAt = r.course.next(now.Sub(r.setAt), here), now
	r.arrived = r.course.arrived(here) && servos.Settled(r.setpoint)

	stalled := maps.Clone(here)
	maps.DeleteFunc(stalled, func(joint string, _ Degrees) bool { return !r.course.stalled(joint) })
	switch {
	case len(stalled) > 0:
		return StallError{At: stalled}
	case !r.arrived && !r.deadline.IsZero() && now.After(r.deadline):
		return ErrTimeout
	case r.check != nil:
		if err := r.check(r.setpoint); err != nil {
			return err
		}
	}
	return servos.Send(ctx, r.setpoint)
}

// Operations lists what an arm can do. retreats is nil if it has nowhere to retreat to.
func Operations(poses, retreats []string, hasGripper bool, slowest Speed, note string) []driver.Operation {
	operations := []driver.Operation{{Name: "move", Args: []driver.Arg{{Name: "pose", Kind: driver.KindText, OneOf: poses}}}}
	if retreats != nil {
		operations = append(operations, driver.Operation{Name: "retreat"})
	}
	if hasGripper {
		operations = append(operations, driver.Operation{Name: "grip"}, driver.Operation{Name: "release"})
	}
	timeout := Move{From: Pose{"": 0}, To: Pose{"": 400}, Limits: Limits{Speed: slowest}}.Timeout() // past that of any real move
	for i := range operations {
		o := &operations[i]
		o.Effect, o.Paced, o.Timeout, o.Note = driver.Moves, true, timeout, note
	}
	return operations
}
