package feetech

import (
	"context"
	"errors"
	"fmt"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/internal/motion"
)

const (
	// jawMargin keeps the jaws off their end stops, which were pressed on by
	// hand in calibration and would read as an object.
	jawMargin motion.Degrees = 1
	// The jaws hold something when they rest leastSqueeze short of their goal
	// and press with leastGripLoad. Friction alone stays below both.
	leastSqueeze  motion.Degrees = 2
	leastGripLoad percent        = 5
	// clearance is how far a release opens past whatever it holds, at least.
	clearance motion.Degrees = 10
)

// holding is worked out from the registers alone, so it is right after a restart.
func (a *arm) holding() bool {
	jaws := a.jaws
	squeeze := jaws.opening(jaws.angle() - jaws.aim())
	return !jaws.limp() && jaws.still() && squeeze >= leastSqueeze && jaws.load() >= leastGripLoad
}

// opening turns an angle into one that grows as the jaws open, and back again.
func (j joint) opening(angle motion.Degrees) motion.Degrees {
	if j.reversed {
		return -angle
	}
	return angle
}

// grip closes the jaws until they meet each other or stall on something. The
// goal then stays a few degrees inside the object, which is the squeeze.
func (a *arm) grip(ctx context.Context) error {
	moveErr := a.move(ctx, func(motion.Pose) ([]motion.Pose, error) { return a.jawsAt(-a.jaws.limits().Reach()) })
	if !errors.Is(moveErr, errStalled) {
		return moveErr
	}
	return a.bus.Use(ctx, func(*bus.Transaction) error {
		if a.holding() {
			return nil
		}
		return moveErr
	})
}

// jawsOpen is where a release goes. That is never narrower than the jaws are.
func (a *arm) jawsOpen(motion.Pose) ([]motion.Pose, error) {
	reach := a.jaws.limits().Reach()
	usual := -reach + 2*reach*motion.Degrees(a.gripOpen/100)
	least := a.jaws.opening(a.jaws.angle())
	if a.holding() {
		least += clearance
	}
	return a.jawsAt(max(usual, least))
}

func (a *arm) jawsAt(opening motion.Degrees) ([]motion.Pose, error) {
	if a.jaws.limits() == fullTurn {
		return nil, fmt.Errorf("%s has no position limits, so there is no telling where its jaws close; run lerobot-calibrate", a.jaws)
	}
	reach := a.jaws.limits().Reach() - jawMargin
	return []motion.Pose{{a.jaws.name: a.jaws.opening(max(-reach, min(opening, reach)))}}, nil
}
