package dashboard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// A source is where the robots are. Its exported methods are those of a fleet.Fleet.
// Only Send, Start and StopAll may block for long.
type source interface {
	// robots returns them all, and why that may be out of date, if it may.
	robots() ([]robot, error)
	robot(name string) (_ robot, known bool)
	// readings returns a robot's latest, and when they came.
	readings(robot string) (env.Readings, time.Time)
	// warning says what is wrong with the source itself, if anything.
	warning() string
	Send(ctx context.Context, robot string, command supervise.Command) error
	Start(ctx context.Context, robot string, start supervise.Command) (id string, err error)
	StopAll(ctx context.Context, report func(robot string, err error)) error
	HeartbeatFrom(ctx context.Context, robot, from string) error
	Expect(robot string)
	Dismiss(ctx context.Context, robot string) (stored bool, err error)
	Close()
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

func (l local) robots() ([]robot, error) {
	own, _ := l.robot(l.name)
	return []robot{own}, nil
}

func (l local) robot(name string) (robot, bool) {
	if name != l.name {
		return robot{}, false
	}
	status, _ := l.supervisor.Status()
	return robot{Status: status, Live: true}, true
}

func (l local) readings(string) (env.Readings, time.Time) { return l.supervisor.Readings(), time.Now() }

func (l local) Send(ctx context.Context, robot string, command supervise.Command) error {
	if robot != l.name {
		return errNoRobot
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

func (l local) Start(ctx context.Context, robot string, start supervise.Command) (string, error) {
	start.ID = cmp.Or(start.ID, rand.Text())
	return start.ID, l.Send(ctx, robot, start)
}

func (l local) StopAll(ctx context.Context, report func(string, error)) error {
	report(l.name, l.Send(ctx, l.name, supervise.Command{Command: supervise.Stop}))
	return nil
}

func (l local) HeartbeatFrom(_ context.Context, robot, from string) error {
	if robot == l.name {
		l.supervisor.HeartbeatFrom(from)
	}
	return nil
}

func (local) Dismiss(context.Context, string) (bool, error) {
	return false, errors.New("this is a robot's own dashboard, which cannot lose it")
}

func (local) Expect(string)   {}
func (local) warning() string { return "" }
func (local) Close()          {}

// remote is every robot on a broker.
type remote struct {
	*fleet.Fleet
	images  *broker.Client
	link    atomic.Pointer[error]  // why the broker cannot be reached, or nil
	trouble atomic.Pointer[string] // with the roster

	mu     sync.Mutex
	latest map[string]timedReadings
}

type timedReadings struct {
	env.Readings
	at time.Time
}

func (s *Server) watchFleet(access broker.Config) (*remote, error) {
	r := &remote{latest: map[string]timedReadings{}}
	r.link.Store(new(errors.New("not connected to the broker yet")))
	r.trouble.Store(new(""))
	var err error
	r.Fleet, err = fleet.Connect(access, fleet.Follow{
		Roster:  s.config.Roster,
		Event:   s.note,
		Status:  func(robot fleet.Robot) { s.journals.follow(robot.Status); s.noteStatus(robot.Status) },
		Trouble: func(why error) { r.trouble.Store(new(why.Error())) },
		Link: func(why error) {
			if why != nil {
				s.journals.interrupt()
			}
			r.link.Store(&why)
		},
		Readings: func(robot string, readings env.Readings) {
			r.mu.Lock()
			defer r.mu.Unlock()
			if _, known := r.latest[robot]; known || len(r.latest) < maxRobots {
				r.latest[robot] = timedReadings{readings, time.Now()}
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if r.images, err = s.images.listen(access); err != nil {
		r.Fleet.Close()
	}
	return r, err
}

func (r *remote) Close() {
	r.Fleet.Close()
	r.images.Close()
}

func (r *remote) robots() ([]robot, error) {
	link := *r.link.Load()
	heard, _ := r.Robots()
	robots := make([]robot, len(heard))
	for i, one := range heard {
		robots[i] = robotOf(one, link)
	}
	return robots, link
}

func (r *remote) robot(name string) (robot, bool) {
	one, known := r.Robot(name)
	return robotOf(one, *r.link.Load()), known
}

func robotOf(one fleet.Robot, link error) robot {
	return robot{one.Status, link == nil && one.Live(), one.StopError}
}

func (r *remote) readings(robot string) (env.Readings, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest[robot].Readings, r.latest[robot].at
}

func (r *remote) warning() string { return *r.trouble.Load() }
