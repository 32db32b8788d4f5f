package feetech

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

var errStalled = errors.New("stalled")

// Do carries out one operation. If it fails, the joints are left with goals a
// few degrees away at most, for the stop that follows to take back.
func (a *arm) Do(ctx context.Context, operation string, args driver.Args) error {
	switch {
	case operation == "retreat":
		return a.move(ctx, func(from motion.Pose) ([]motion.Pose, error) {
			return a.route("move", driver.Args{"pose": driver.Text(a.poses.Nearest(a.here(), a.retreatTo))}, from)
		})
	case operation == "move", operation == "reach" && a.model != nil:
		return a.move(ctx, func(from motion.Pose) ([]motion.Pose, error) { return a.route(operation, args, from) })
	case operation == "grip" && a.jaws != nil:
		return a.grip(ctx)
	case operation == "release" && a.jaws != nil:
		return a.move(ctx, a.jawsOpen)
	case operation == "follow" && a.following != nil:
		return a.follow(ctx, args["task"].Text)
	}
	return fmt.Errorf("the arm has no operation %q; `s1edge tools` lists what it can do", operation)
}

// A router returns the poses to go through from where the joints are, the last being the target.
type router func(from motion.Pose) ([]motion.Pose, error)

// move has the executor take the joints along a route, which is chosen from a fresh reading.
func (a *arm) move(ctx context.Context, route router) error {
	var move motion.Move
	err := a.bus.Use(ctx, func(tx *bus.Transaction) (err error) {
		move, err = a.prepare(tx, route)
		return err
	})
	if err != nil {
		return err
	}
	err = a.executor(a.servosIn(move.To)).Run(ctx, move)
	if stall, stalled := errors.AsType[motion.StallError](err); stalled {
		s := a.servosIn(stall.At)[0]
		return fmt.Errorf("%s %w at %.1f degrees on its way to %.1f; clear what is in its way, or lighten the load",
			s, errStalled, stall.At[s.name], move.To[s.name])
	}
	if errors.Is(err, motion.ErrTimeout) {
		return fmt.Errorf("the arm did not come to rest at its target within %v; look for a dragging or shaking joint, or lower `speed:`",
			move.Timeout().Round(time.Second))
	}
	return err
}

func (a *arm) executor(moving []*servo) motion.Executor {
	return motion.Executor{Period: motion.Period, Use: func(ctx context.Context, step func(motion.Servos) error) error {
		return a.bus.Use(ctx, func(tx *bus.Transaction) error { return step(movingServos{a, tx, moving}) })
	}}
}

// startingPose is the first setpoint of a motion.
func (a *arm) startingPose(tx *bus.Transaction) (motion.Pose, error) {
	if !a.live {
		return nil, errors.New("the arm was told to move before it was enabled; start the run again")
	}
	if err := a.pollHealthy(tx); err != nil {
		return nil, err
	}
	// Starting from the goals, not the positions, keeps a loaded joint from
	// dropping by its sag, and the jaws from easing their grip.
	from, lead := motion.Pose{}, a.limits.Lead-sts.Tick
	for _, s := range a.servos {
		from[s.name] = max(s.angle()-lead, min(s.aim(), s.angle()+lead))
	}
	return from, nil
}

func (a *arm) prepare(tx *bus.Transaction, route router) (motion.Move, error) {
	from, err := a.startingPose(tx)
	if err != nil {
		return motion.Move{}, err
	}
	poses, err := route(from)
	if err != nil {
		return motion.Move{}, err
	}
	via, target := poses[:len(poses)-1], poses[len(poses)-1]
	check, _ := a.limitCheck(from)
	return motion.Move{From: from, Via: via, To: target, Limits: a.limitsFor(a.servosIn(target)), Check: check}, nil
}

func (a *arm) servosIn(pose motion.Pose) []*servo {
	return a.where(func(s *servo) bool { _, set := pose[s.name]; return set })
}

func (a *arm) pollHealthy(tx *bus.Transaction) error {
	if err := a.poll(tx); err != nil {
		return err
	}
	return a.diagnose()
}

// movingServos are the motion.Servos of one step of a move.
type movingServos struct {
	arm    *arm
	tx     *bus.Transaction
	servos []*servo
}

func (m movingServos) Measure() (motion.Pose, error) {
	if err := m.arm.pollHealthy(m.tx); err != nil {
		return nil, err
	}
	return m.arm.here(), checkInside(m.servos)
}

func (m movingServos) Settled(setpoint motion.Pose) bool {
	return m.have(setpoint) && !slices.ContainsFunc(m.servos, func(s *servo) bool { return !s.still() })
}

func (m movingServos) Send(_ context.Context, setpoint motion.Pose) error {
	if m.have(setpoint) {
		return nil
	}
	for _, s := range m.servos {
		s.held = false
	}
	return write(m.tx, sts.Goal, m.servos, func(s *servo) int { return int(s.goalFor(setpoint)) })
}

// have reports whether the servos' goals were read back as those of a setpoint.
func (m movingServos) have(setpoint motion.Pose) bool {
	return !slices.ContainsFunc(m.servos, func(s *servo) bool { return s.goal() != s.goalFor(setpoint) })
}
