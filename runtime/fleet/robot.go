package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"s1edge/runtime/broker"
	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/supervise"
)

// maxListed bounds the names that others can make a Fleet expect, or keep on disk.
const maxListed = 10_000

// A Robot is the last that was heard of one.
type Robot struct {
	// Status has the name of the topic that it came on, whatever it claimed.
	supervise.Status
	// Heard is when the robot last spoke. It is zero while all that is known is
	// a status that was stored, or that came on an earlier connection.
	Heard time.Time `json:"heard,omitzero"`
	// StopError is why this Fleet's last stop was not confirmed. It stays until
	// the robot is known to have stopped.
	StopError string `json:"-"`

	onBroker bool // the status came on the present connection
}

// Live reports whether the status can be believed. A robot that is there
// publishes more than once in the life of a token.
func (r Robot) Live() bool {
	return r.State != supervise.Offline && time.Since(r.Heard) < supervise.TokenLife
}

// CheckName refuses a name that would change a topic's shape, or that a broker would not take.
func CheckName(name string) error {
	const longest = 256
	unfit := func(r rune) bool { return strings.ContainsRune("/+#", r) || !unicode.IsGraphic(r) }
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.ContainsFunc(name, unfit) {
		return fmt.Errorf("%.60q cannot name a robot, since a name is one level of a topic, with no /, + or #; use the `name:` in the robot's file", name)
	}
	return nil
}

// Robots returns every robot that is known, by name, and a channel that
// closes when a status comes or a robot turns out to be live.
func (f *Fleet) Robots() ([]Robot, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	robots := slices.Grow([]Robot(nil), len(f.robots))
	for _, name := range slices.Sorted(maps.Keys(f.robots)) { // a Robot is too large to sort
		robots = append(robots, f.robots[name])
	}
	return robots, f.changed
}

// Robot returns one robot, if it is known.
func (f *Fleet) Robot(name string) (Robot, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	robot, known := f.robots[name]
	return robot, known
}

// Survey returns the robots once it is plain which are live, or when ctx is done.
// The broker must have been reached.
func (f *Fleet) Survey(ctx context.Context) []Robot {
	// Nothing marks the last stored status. A live robot's next is due within longest.
	const shortest, longest = time.Second, supervise.TokenLife / 2
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	if err := f.awaitRoster(ctx); err != nil && f.follow.Trouble != nil {
		f.follow.Trouble(err)
	}
	inDoubt := func(r Robot) bool { return !r.Live() && (r.State != supervise.Offline || !r.onBroker) }
	for gathering := time.After(shortest); ; {
		robots, changed := f.Robots()
		if ctx.Err() != nil || gathering == nil && !slices.ContainsFunc(robots, inDoubt) {
			return robots
		}
		select {
		case <-gathering:
			gathering = nil
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (f *Fleet) handleStatus(m broker.Message) {
	name := broker.RobotOf(m.Topic)
	if CheckName(name) != nil {
		return
	}
	var robot Robot
	if jsonlimit.Unmarshal(m.Payload, &robot.Status) != nil { // it is kept, since it can still be stopped
		robot.Status = supervise.Status{Detail: "its status cannot be read; check that it runs this version of s1edge"}
	}
	if robot.Robot, robot.onBroker = name, true; !m.Retained {
		robot.Heard = time.Now()
	}
	f.notifying.Lock()
	defer f.notifying.Unlock()
	f.mu.Lock()
	if len(m.Payload) == 0 { // a person has retired it
		f.drop(name)
		robot.State, robot.Detail = supervise.Offline, "its status was cleared"
	} else {
		if before := f.robots[name]; !robot.confirmsStop(before) {
			robot.StopError = before.StopError
		}
		f.put(robot)
	}
	f.mu.Unlock()
	f.follow.Status(robot)
}

// confirmsStop reports whether a status makes up for a stop that was not confirmed:
// the robot has stopped after all, or is a new process with its devices at rest.
func (r Robot) confirmsStop(before Robot) bool {
	restarted := r.Instance != before.Instance && r.State == supervise.Idle
	return r.exitedCleanly() || r.Live() && !r.Unconfirmed && (r.State == supervise.Stopped || restarted)
}

// noteAlive revives no status from an earlier connection, which may have been replaced unheard.
func (f *Fleet) noteAlive(name string) {
	f.revise(name, func(r *Robot) (news bool) {
		wasLive := r.Live()
		if r.onBroker {
			r.Heard = time.Now()
		}
		return !wasLive && r.Live()
	})
}

// revise changes a robot that is known, and tells of it if that is news.
func (f *Fleet) revise(name string, change func(*Robot) (news bool)) {
	f.notifying.Lock()
	defer f.notifying.Unlock()
	f.mu.Lock()
	robot, known := f.robots[name]
	news := known && change(&robot)
	if news {
		f.put(robot)
	} else if known {
		f.robots[name] = robot
	}
	f.mu.Unlock()
	if news {
		f.follow.Status(robot)
	}
}

// put, drop and announce need the lock.
func (f *Fleet) put(robot Robot) {
	before, known := f.robots[robot.Robot]
	f.robots[robot.Robot] = robot
	// Also as it comes back, since another process may have dismissed it meanwhile.
	changed := !known || before.Live() != robot.Live() || before.exitedCleanly() != robot.exitedCleanly()
	if changed && len(f.robots) <= maxListed {
		f.roster.set(robot.Robot, !robot.exitedCleanly())
	}
	f.announce()
}

func (f *Fleet) drop(name string) {
	delete(f.robots, name)
	delete(f.whole, name)
	f.roster.set(name, false)
	f.announce()
}

func (f *Fleet) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}
