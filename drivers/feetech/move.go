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
	case operation == "move":
		return a.move(ctx, func() (motion.Pose, error) { return a.pose(args["pose"].Text) })
	case operation == "retreat":
		return a.move(ctx, func() (motion.Pose, error) { return a.pose(a.poses.Nearest(a.here(), a.retreatTo)) })
	case operation == "grip" && a.jaws != nil:
		return a.grip(ctx)
	case operation == "release" && a.jaws != nil:
		return a.move(ctx, a.jawsOpen)
	}
	return fmt.Errorf("the arm has no operation %q; `s1edge tools` lists what it can do", operation)
}

func (a *arm) pose(name string) (motion.Pose, error) {
	pose, known := a.poses[name]
	if !known {
		return nil, fmt.Errorf("the arm has no pose %q; add it under `poses:`", name)
	}
	return pose, nil
}

// A glide is a move in progress.
type glide struct {
	servos   []*servo // those that move
	target   motion.Pose
	stream   *motion.Stream
	sentAt   time.Time
	deadline time.Time
	arrived  bool
}

// move streams setpoints until the joints are measured at rest at the target.
// choose picks that target from a fresh reading.
func (a *arm) move(ctx context.Context, choose func() (motion.Pose, error)) error {
	var g *glide
	err := a.bus.Use(ctx, func(turn *bus.Turn) (err error) {
		g, err = a.plan(turn, choose)
		return err
	})
	ticker := time.NewTicker(motion.Period)
	defer ticker.Stop()
	for err == nil && !g.arrived {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			err = a.bus.Use(ctx, func(turn *bus.Turn) error { return a.step(turn, g) })
		}
	}
	return err
}

func (a *arm) plan(turn *bus.Turn, choose func() (motion.Pose, error)) (*glide, error) {
	if !a.live {
		return nil, errors.New("the arm was told to move before it was enabled; start the run again")
	}
	if err := a.pollHealthy(turn); err != nil {
		return nil, err
	}
	target, err := choose()
	if err != nil {
		return nil, err
	}
	g := &glide{target: target, sentAt: time.Now()}
	g.servos = a.those(func(s *servo) bool { _, moves := target[s.name]; return moves })
	// Starting from the goals, not the positions, keeps a loaded joint from
	// dropping by its sag, and the jaws from easing their grip.
	from, lead := motion.Pose{}, a.limits.Lead-sts.Tick
	for _, s := range g.servos {
		from[s.name] = max(s.angle()-lead, min(s.aim(), s.angle()+lead))
	}
	g.stream = motion.NewStream(from, target, a.limitsFor(g.servos))
	g.deadline = g.sentAt.Add(g.stream.Timeout())
	return g, nil
}

// step measures the arm, and only then sends the next setpoint.
func (a *arm) step(turn *bus.Turn, g *glide) error {
	if err := a.pollHealthy(turn); err != nil {
		return err
	}
	if err := checkInside(g.servos); err != nil {
		return err
	}
	now, here := time.Now(), a.here()
	setpoint := g.stream.Next(now.Sub(g.sentAt), here)
	g.sentAt = now

	var goals []sts.Setting
	taken := true
	for _, s := range g.servos {
		if g.stream.Stalled(s.name) {
			return fmt.Errorf("%s %w at %.1f degrees on its way to %.1f; clear what is in its way, or lighten the load",
				s, errStalled, s.angle(), g.target[s.name])
		}
		goal := s.limits().Clamp(s.limits().Ticks(setpoint[s.name]))
		goals = append(goals, s.setting(int(goal)))
		taken = taken && goal == s.goal()
	}
	g.arrived = taken && g.stream.Arrived(here) && !slices.ContainsFunc(g.servos, func(s *servo) bool { return !s.still() })
	switch {
	case !g.arrived && now.After(g.deadline):
		return fmt.Errorf("the arm did not come to rest at its target within %v; look for a dragging or shaking joint, or lower `speed:`",
			g.stream.Timeout().Round(time.Second))
	case taken:
		return nil
	}
	for _, s := range g.servos {
		s.held = false
	}
	return turn.Write(sts.Goal, goals)
}

func (a *arm) pollHealthy(turn *bus.Turn) error {
	if err := a.poll(turn); err != nil {
		return err
	}
	return a.diagnose()
}
