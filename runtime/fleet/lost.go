package fleet

import (
	"context"
	"fmt"
	"time"

	"s1edge/runtime/supervise"
	"s1edge/runtime/uplink"
)

// Lost reports whether the robot vanished without a word, and so may still be moving.
func (r Robot) Lost() bool { return r.State == supervise.Offline && r.Reason == uplink.ConnectionLost }

// exitedCleanly reports whether the robot's process ended after a confirmed stop.
func (r Robot) exitedCleanly() bool {
	return r.State == supervise.Offline && !r.Lost() && !r.Unconfirmed
}

// Expect lists a robot that was seen elsewhere, as lost until it has a status.
func (f *Fleet) Expect(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.robots[name]; known || f.checkFollowed(name) != nil || len(f.robots) >= maxListed {
		return
	}
	f.put(Robot{Status: supervise.Status{
		Robot: name, State: supervise.Offline, Reason: uplink.ConnectionLost,
		Detail: "it was seen before, has no status on the broker now, and may still be running",
	}})
}

// Dismiss is a person's word that a robot which cannot be heard is safe. It is
// forgotten until its next status; stored says that the broker still holds one.
func (f *Fleet) Dismiss(ctx context.Context, name string) (stored bool, err error) {
	if err := f.awaitRoster(ctx); err != nil {
		return false, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	robot, known := f.robots[name]
	switch {
	case !known:
		return false, fmt.Errorf("no robot is known as %.60q; check its name", name)
	case robot.Live():
		return false, fmt.Errorf("%s is live; only a robot that cannot be heard can be dismissed", name)
	}
	f.drop(name)
	return robot.onBroker, nil
}

func (f *Fleet) awaitRoster(ctx context.Context) error {
	select {
	case <-f.roster.read:
	case <-ctx.Done():
	}
	select {
	case <-f.roster.read: // even if ctx is done too
		return nil
	default:
		return fmt.Errorf("the list of robots in %s cannot be read in time, so some may have been missed; check that disk", f.follow.Roster)
	}
}

// linkChanged disbelieves all that was heard on a connection that has ended: a
// robot may die meanwhile, and a broker that restarts publishes no will for it.
func (f *Fleet) linkChanged(why error) {
	if f.follow.Link != nil {
		defer f.follow.Link(why)
	}
	if why == nil {
		return
	}
	robots, _ := f.Robots()
	for _, robot := range robots {
		f.revise(robot.Robot, func(r *Robot) (news bool) {
			news, r.Heard, r.onBroker = r.Live(), time.Time{}, false
			return news
		})
	}
}
