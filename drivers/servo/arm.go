package servo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/internal/poll"
)

const (
	pollPeriod = 100 * time.Millisecond
	// atPose is how near to a pose the pulses must be for the readings to name it.
	atPose        motion.Degrees = 1.5
	restartAdvice                = "end that program, support the arm, and switch the servos and the board off and on"
)

// An arm is a driver.Device. What changes in it is guarded by lock.
type arm struct {
	*config // as the board can drive it
	written *config
	host    driver.Host
	lock    *semaphore.Weighted
	outputs outputs
	widths  []time.Duration // that each joint is being sent; nil before the first poll
	live    bool
}

func newArm(c *config, host driver.Host) *arm {
	a := &arm{config: c.fittedTo(host.Header.Board()), written: c, host: host, lock: semaphore.NewWeighted(1), outputs: outputs{header: host.Header}}
	if c.chip != nil {
		a.outputs.chip = &pca9685{header: host.Header, address: *c.chip}
	}
	return a
}

func (a *arm) Connect(ctx context.Context) error { return a.Refresh(ctx) }

func (a *arm) Refresh(ctx context.Context) error {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.lock.Release(1)
	return a.poll()
}

func (a *arm) Watch(ctx context.Context) error { return poll.Every(ctx, pollPeriod, a.Refresh) }

// Stop writes nothing. Once it has held the lock no setpoint can follow, and the
// pulses that stay are the hold.
func (a *arm) Stop(ctx context.Context) error {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.lock.Release(1)
	_, err := a.outputs.read(a.joints)
	return err
}

// Enable leaves running pulses alone, and starts the others where a person says that their joints are.
func (a *arm) Enable(ctx context.Context) error {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.lock.Release(1)
	pose, unconfirmed := a.host.StartPose() // even if it is not needed, so that it is not left for later
	if err := cmp.Or(a.checkResolution(), a.poll()); err != nil {
		return err
	}
	first, err := a.firstPulses(pose, unconfirmed)
	if err == nil && a.outputs.chip != nil {
		err = a.outputs.chip.prepare()
	}
	if err == nil {
		err = a.Send(ctx, first)
	}
	if a.live = err == nil; !a.live {
		return err
	}
	return a.poll()
}

// firstPulses returns the angles of the joints that have no pulse yet.
func (a *arm) firstPulses(pose string, unconfirmed error) (motion.Pose, error) {
	first := motion.Pose{}
	maps.Copy(first, a.poses[pose])
	maps.Copy(first, a.jaws["open"])
	var limp []string
	for i, j := range a.joints {
		if a.widths[i] == 0 {
			limp = append(limp, j.name)
		} else {
			delete(first, j.name)
		}
	}
	if limp == nil || unconfirmed == nil {
		return first, nil
	}
	jaws := ""
	if slices.Contains(limp, gripper) {
		jaws = ", with the gripper open and empty"
	}
	return nil, fmt.Errorf("no pulses go to %s, and a servo jumps to its first pulse at full speed; put the arm at a pose by hand%s, and %w",
		strings.Join(limp, ", "), jaws, unconfirmed)
}
