package policy

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Fresh is how old a line may be when a goal echoes it, and how long that goal then stands.
const Fresh = 250 * time.Millisecond

// A Step is the time in which a policy's goals count.
type Step struct {
	socket  *Socket
	first   uint64 // the seq of its first line
	silence time.Duration

	// These are under the socket's lock.
	goal       Goal
	taken      bool
	done, left bool
	tally      Tally
}

// A Goal is where a policy wants some of the joints.
type Goal struct {
	Joints Joints
	Number int // it grows with each goal
	At     time.Time
}

// A Tally counts a step's lines, and those of them that were ignored.
type Tally struct {
	Goals     int
	Malformed int
	Stale     int // for a line that was too old, or not of this step
	Overtaken int // by a later goal, before the arm's next setpoint
	// Oldest is the greatest age that is known of a line that a stale goal echoed.
	Oldest time.Duration
}

// Begin starts a step, which must be ended. It fails if silence passes without a goal.
func (s *Socket) Begin(permit context.Context, task string, silence time.Duration) *Step {
	s.MarkLive(permit) // a stop that waited for a person's choice is over
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step = &Step{socket: s, first: s.state.Seq + 1, silence: silence, goal: Goal{At: time.Now()}, taken: true}
	if !s.state.Stopped {
		s.state.Following, s.state.Task = true, task
	}
	return s.step
}

// offer is called with the lock held.
func (t *Step) offer(m message) {
	s, joints := t.socket, Joints{}
	for name, value := range m.Joints {
		if _, known := s.state.Joints[name]; known && value != nil {
			joints[name] = *value
		}
	}
	var age time.Duration
	recent := m.Seq > 0 && m.Seq <= s.state.Seq && s.state.Seq-m.Seq < uint64(len(s.sent))
	if recent {
		age = time.Since(s.sent[m.Seq%uint64(len(s.sent))])
	}
	switch t.tally.Goals++; {
	case len(joints) == 0 || len(joints) < len(m.Joints):
		t.tally.Malformed++
	case !recent || m.Seq < t.first || age >= Fresh:
		t.tally.Stale++
		t.tally.Oldest = max(t.tally.Oldest, age)
	default:
		if !t.taken {
			t.tally.Overtaken++
		}
		t.goal, t.taken = Goal{joints, t.tally.Goals, time.Now()}, false
	}
}

// Take returns the goal that stands, which has no joints if the arm is to hold, and whether it is the last.
func (t *Step) Take() (goal Goal, last bool, err error) {
	t.socket.mu.Lock()
	defer t.socket.mu.Unlock()
	age := time.Since(t.goal.At)
	if t.taken = true; age < Fresh {
		goal = t.goal
	}
	switch {
	case t.done:
	case t.left:
		err = errors.New("the policy closed its socket without saying `done`; see its own output for why, and start it again")
	case age < t.silence:
	case t.socket.client == nil:
		err = fmt.Errorf("no policy has connected to %s in %v; start it first, with the robot under `s1edge serve`", t.socket.path, t.silence)
	default:
		err = fmt.Errorf("the policy has sent no goal that counts for %v; see its own output, or raise `follow.silence` if it is only slow", t.silence)
	}
	return goal, t.done, err
}

// End ends the step.
func (t *Step) End() Tally {
	s := t.socket
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.step == t {
		s.step, s.state.Following, s.state.Task = nil, false, ""
	}
	return t.tally
}
