package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

const (
	// stopPeriod makes up for a stop or an ack that was lost, as in a flood or a reconnect.
	stopPeriod = 250 * time.Millisecond
	// repeatShare spaces the repeats of many stops. A thousand every stopPeriod would hold up the acks that end them.
	repeatShare = time.Millisecond
	// gatherPeriod is how soon StopAll sees a new robot. Each one that stops is a change, too many to look at singly.
	gatherPeriod = 20 * time.Millisecond
	// reconnectTime is how long a robot may take to return to a broker that has restarted.
	reconnectTime = 2 * time.Second
)

// ErrSignedOff is StopAll's word for a robot that needed no stop.
var ErrSignedOff = errors.New("it had already stopped and exited")

func (f *Fleet) stop(ctx context.Context, robot string) error {
	message, acks, forget := f.prepare(robot, supervise.Command{Command: supervise.Stop})
	defer forget()
	for sent := (time.Time{}); ; {
		err := f.Await(ctx)
		if err == nil && time.Since(sent) >= f.repeatPeriod() {
			_, sent = f.client.Publish(ctx, message), time.Now()
			// This copy overtakes any backlog of commands.
			_ = f.client.Publish(ctx, broker.Message{Topic: broker.Stop.Of(robot), Payload: message.Payload})
		}
		select {
		case ack := <-acks:
			return ackError(ack)
		case <-time.After(stopPeriod):
		case <-ctx.Done():
			if sent.IsZero() {
				return err
			}
			return noAck(robot)
		}
	}
}

// repeatPeriod shrinks as acks come, so the last few robots are not kept waiting.
func (f *Fleet) repeatPeriod() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return min(time.Duration(len(f.awaited))*repeatShare, time.Second)
}

// noteStop keeps how a stop went with its robot, and returns that.
func (f *Fleet) noteStop(name string, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if robot, known := f.robots[name]; known {
		if robot.StopError = ""; err != nil && !robot.confirmsStop(robot) {
			robot.StopError = err.Error()
		}
		f.robots[name] = robot
	}
	return err
}

// StopAll stops each robot as soon as it is known, whatever its status says,
// and keeps a short watch for more. report is told what Send would return for
// each, or ErrSignedOff, one at a time. It fails if the broker cannot be reached,
// or the roster read.
func (f *Fleet) StopAll(ctx context.Context, report func(robot string, err error)) error {
	if err := f.Await(ctx); err != nil {
		robots, _ := f.Robots()
		for _, robot := range robots {
			_ = f.noteStop(robot.Robot, err)
		}
		return err
	}
	watch, cancel := context.WithTimeout(ctx, reconnectTime)
	defer cancel()
	var stops sync.WaitGroup
	var reporting sync.Mutex
	for begun := map[string]bool{}; ; {
		over := watch.Err() != nil
		var unread error
		if over {
			unread = f.awaitRoster(ctx)
		}
		f.mu.Lock()
		names := slices.Collect(maps.Keys(f.robots))
		f.mu.Unlock()
		for _, name := range names {
			if !begun[name] {
				begun[name] = true
				stops.Go(func() {
					err := f.noteStop(name, f.stopListed(ctx, watch, name))
					reporting.Lock()
					defer reporting.Unlock()
					report(name, err)
				})
			}
		}
		if over {
			stops.Wait()
			return unread
		}
		select {
		case <-time.After(gatherPeriod):
		case <-watch.Done():
		}
	}
}

// stopListed tries a robot that has signed off only while the watch lasts, so that
// old statuses neither hold up every fleet stop nor make it look failed. One that
// was known only from the roster may turn out to be such.
func (f *Fleet) stopListed(ctx, watch context.Context, name string) error {
	exitedCleanly := func() bool { now, _ := f.Robot(name); return now.exitedCleanly() }
	trying, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(watch, func() {
		if exitedCleanly() {
			giveUp()
		}
	})()
	err := f.stop(trying, name)
	if errors.Is(err, ErrNoAck) && exitedCleanly() {
		return ErrSignedOff
	}
	return err
}
