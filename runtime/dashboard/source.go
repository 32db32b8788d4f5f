package dashboard

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// A source is where the robots are. Only send and stopAll may block for long.
type source interface {
	// robots returns them all, and why that may be out of date, if it may.
	robots() ([]robot, error)
	// readings returns a robot's latest, and when they came.
	readings(robot string) (env.Readings, time.Time)
	send(ctx context.Context, robot string, command supervise.Command) error
	stopAll(ctx context.Context, report func(robot string, err error)) error
	heartbeat(ctx context.Context, robot, from string)
	// expect lists a robot that a page has seen, and dismiss forgets one that cannot be heard.
	expect(robot string)
	dismiss(ctx context.Context, robot string) error
	// warning says what is wrong with the source itself, if anything.
	warning() string
	close()
}

// A robot is a status, and whether it can be believed.
type robot struct {
	supervise.Status
	Live bool `json:"live"`
	// StopError is why the last stop from any page was not confirmed, until the robot is known to have stopped.
	StopError string `json:"stop_error,omitempty"`
}

// local is the robot of this process.
type local struct {
	supervisor *supervise.Supervisor
	name       string
}

func watchLocal(supervisor *supervise.Supervisor, journals *journals) local {
	status, _ := supervisor.Status()
	supervisor.Listen(func(_ trace.Record, line []byte) { journals.add(status.Robot, bytes.TrimSpace(line)) })
	return local{supervisor, status.Robot}
}

func (l local) robots() ([]robot, error) {
	status, _ := l.supervisor.Status()
	return []robot{{Status: status, Live: true}}, nil
}

func (l local) readings(string) (env.Readings, time.Time) { return l.supervisor.Readings(), time.Now() }

func (l local) send(ctx context.Context, robot string, command supervise.Command) error {
	if robot != l.name {
		return errors.New("there is no such robot here")
	}
	if status, _ := l.supervisor.Status(); command.Command == supervise.Stop && status.State == supervise.Offline && !status.Unconfirmed {
		return nil // its devices have confirmed and are being closed, as when this is the second copy of a stop
	}
	done := make(chan error, 1)
	go func() { done <- l.supervisor.Do(command) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return errors.New("the robot has not answered")
	}
}

func (l local) stopAll(ctx context.Context, report func(string, error)) error {
	report(l.name, l.send(ctx, l.name, supervise.Command{Command: supervise.Stop}))
	return nil
}

func (l local) heartbeat(_ context.Context, robot, from string) {
	if robot == l.name {
		l.supervisor.HeartbeatFrom(from)
	}
}

func (local) dismiss(context.Context, string) error {
	return errors.New("this is a robot's own dashboard, which cannot lose it")
}

func (local) expect(string)   {}
func (local) warning() string { return "" }
func (local) close()          {}

// remote is every robot on a broker.
type remote struct {
	fleet *fleet.Fleet

	mu      sync.Mutex
	link    error
	trouble string
	latest  map[string]timedReadings
}

type timedReadings struct {
	env.Readings
	at time.Time
}

func watchFleet(access broker.Config, roster string, journals *journals) (*remote, error) {
	r := &remote{link: errors.New("not connected to the broker yet"), latest: map[string]timedReadings{}}
	var err error
	r.fleet, err = fleet.Connect(access, fleet.Follow{
		Roster: roster,
		Event:  journals.add,
		Status: func(robot fleet.Robot) { journals.follow(robot.Status) },
		Trouble: func(why error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.trouble = why.Error()
		},
		Link: func(why error) {
			if why != nil {
				journals.interrupt()
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.link = why
		},
		Readings: func(robot string, readings env.Readings) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if _, known := r.latest[robot]; known || len(r.latest) < maxRobots {
				r.latest[robot] = timedReadings{readings, time.Now()}
			}
		},
	})
	return r, err
}

func (r *remote) robots() ([]robot, error) {
	r.mu.Lock()
	link := r.link
	r.mu.Unlock()
	heard, _ := r.fleet.Robots()
	robots := make([]robot, len(heard))
	for i, one := range heard {
		robots[i] = robot{one.Status, link == nil && one.Live(), one.StopError}
	}
	return robots, link
}

func (r *remote) readings(robot string) (env.Readings, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest[robot].Readings, r.latest[robot].at
}

func (r *remote) send(ctx context.Context, robot string, command supervise.Command) error {
	return r.fleet.Send(ctx, robot, command)
}

func (r *remote) stopAll(ctx context.Context, report func(string, error)) error {
	return r.fleet.StopAll(ctx, func(robot string, err error) {
		if !errors.Is(err, fleet.ErrSignedOff) {
			report(robot, err)
		}
	})
}

func (r *remote) heartbeat(ctx context.Context, robot, from string) {
	_ = r.fleet.HeartbeatFrom(ctx, robot, from) // one that is lost stops the robot, which is what it is for
}

func (r *remote) expect(robot string) { r.fleet.Expect(robot) }

func (r *remote) dismiss(ctx context.Context, robot string) error {
	_, err := r.fleet.Dismiss(ctx, robot)
	return err
}

func (r *remote) warning() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trouble
}

func (r *remote) close() { r.fleet.Close() }
