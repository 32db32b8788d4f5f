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
	"s1edge/runtime/uplink"
)

// A Robot is the last that was heard of one.
type Robot struct {
	// Status has the name of the topic that it came on, whatever it claimed.
	supervise.Status
	// Heard is when the robot last spoke. It is zero while all that is known is
	// a status that the broker had stored, which may be of any age.
	Heard time.Time `json:"heard,omitzero"`
}

// Live reports whether the status can be believed. A robot that is there
// publishes more than once in the life of a token.
func (r Robot) Live() bool {
	return r.State != supervise.Offline && time.Since(r.Heard) < supervise.TokenLife
}

// signedOff reports whether the robot's process ended after a confirmed stop.
func (r Robot) signedOff() bool {
	return r.State == supervise.Offline && r.Reason != uplink.ConnectionLost && !r.Unconfirmed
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

// Robots returns every robot that has a status, by name, and a channel that
// closes when a status comes or a robot turns out to be live.
func (f *Fleet) Robots() ([]Robot, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.robots), func(a, b Robot) int { return strings.Compare(a.Robot, b.Robot) }), f.changed
}

// Robot returns one robot, if it has a status.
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
	inDoubt := func(r Robot) bool { return !r.Live() && r.State != supervise.Offline }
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

func (f *Fleet) hearStatus(m broker.Message) {
	name := broker.RobotOf(m.Topic)
	if CheckName(name) != nil {
		return
	}
	var robot Robot
	if jsonlimit.Unmarshal(m.Payload, &robot.Status) != nil { // it is kept, since it can still be stopped
		robot.Status = supervise.Status{Detail: "its status cannot be read; check that it runs this version of s1edge"}
	}
	if robot.Robot = name; !m.Retained {
		robot.Heard = time.Now()
	}
	f.mu.Lock()
	if f.robots[name] = robot; len(m.Payload) == 0 { // someone cleared it
		delete(f.robots, name)
		robot.State, robot.Detail = supervise.Offline, "its status was cleared"
	}
	f.mu.Unlock()
	f.announce(robot)
}

func (f *Fleet) noteAlive(name string) {
	f.mu.Lock()
	robot, known := f.robots[name]
	wasLive := robot.Live()
	if robot.Heard = time.Now(); known {
		f.robots[name] = robot
	}
	f.mu.Unlock()
	if known && !wasLive && robot.Live() {
		f.announce(robot)
	}
}

func (f *Fleet) announce(robot Robot) {
	f.mu.Lock()
	close(f.changed)
	f.changed = make(chan struct{})
	f.mu.Unlock()
	if f.follow.Status != nil {
		f.follow.Status(robot)
	}
}
