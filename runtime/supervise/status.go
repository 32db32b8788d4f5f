package supervise

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"math"
	"slices"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/trace"
)

// A State is what a robot is doing.
type State string

// The states.
const (
	Idle    State = "idle"    // ready for a task
	Running State = "running" // at work on one
	Paused  State = "paused"  // between two actions
	Waiting State = "waiting" // stopped, until a person chooses
	Stopped State = "stopped" // latched, until a reset
	Offline State = "offline" // its process has ended, or cannot be heard
)

// Status is what a supervisor is shown.
type Status struct {
	Robot     string `json:"robot"`
	Instance  string `json:"instance"` // tells two processes of one name apart
	Simulated bool   `json:"simulated"`
	Serving   bool   `json:"serving"` // it takes `start`

	Version    string `json:"version,omitempty"`     // of s1edge
	FileSHA256 string `json:"file_sha256,omitempty"` // of the robot file, as it was loaded

	State State `json:"state"`
	// Reason and Detail are the first cause of a stop, the cause of a wait, or
	// how the last run ended.
	Reason  ending.Reason `json:"reason"`
	Detail  string        `json:"detail,omitempty"`
	Aborted bool          `json:"aborted,omitempty"` // that run was given up by a person
	// Unconfirmed is set if the robot should be standing still, and a device is not known to be stopped.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Stopping is set while a stop is under way and has not failed, or only what follows it is left of a run.
	Stopping bool `json:"stopping,omitempty"`
	// Starting is set with Unconfirmed while a run has yet to enable anything. It goes on if the device confirms.
	Starting bool     `json:"starting,omitempty"`
	Devices  []Device `json:"devices,omitempty"`
	Token    string   `json:"token"`
	// Stops counts the times that this process has entered Stopped, by first cause.
	Stops map[ending.Reason]int `json:"stops,omitempty"`

	// Auto is set in automatic mode, when a trigger may start a task at any moment.
	Auto      bool      `json:"auto"`
	RetryInMS float64   `json:"retry_in_ms,omitempty"` // in whole seconds, rounded up
	Triggers  []Trigger `json:"triggers,omitempty"`

	Run     string        `json:"run,omitempty"`
	Task    string        `json:"task"`
	Params  action.Value  `json:"params,omitzero"`
	Goal    string        `json:"goal"`
	Step    int           `json:"step"` // decisions so far
	Pausing bool          `json:"pausing,omitempty"`
	Handoff *loop.Handoff `json:"handoff,omitempty"`
	StartID string        `json:"start_id,omitempty"` // of the command that started the run
	Ended   *Ended        `json:"ended,omitempty"`

	Gate         gate.Thresholds           `json:"gate"`
	Tasks        []string                  `json:"tasks"`
	Goals        map[string]string         `json:"goals"`                 // by task
	TaskParams   map[string][]action.Param `json:"task_params,omitempty"` // likewise
	Memory       action.Fields             `json:"memory"`
	MemoryValues map[string][]string       `json:"memory_values,omitempty"` // by key, those that the file knows
	Unsure       string                    `json:"memory_unsure,omitempty"`
	StartPoses   map[string][]string       `json:"start_poses,omitempty"`
	HeartbeatMS  float64                   `json:"heartbeat_ms,omitempty"`
	Warning      string                    `json:"warning,omitempty"`

	Supervisors []string `json:"supervisors,omitempty"` // those whose heartbeats count now
}

// Ended is how the last run to end did so. It outlasts a reset and the next start,
// so that whoever started that run learns of it even if messages are lost.
type Ended struct {
	Run           string    `json:"run"`
	StartID       string    `json:"start_id,omitempty"`
	StopConfirmed bool      `json:"stop_confirmed"`
	End           trace.End `json:"end"`
}

const (
	// TokenLife is how long a token lasts if the state does not change first.
	TokenLife = 8 * time.Second
	// tokenPeriod leaves whoever reads a status five seconds at least to use it.
	tokenPeriod = 3 * time.Second
)

// tokens prove that a command was made for the robot as it is now.
type tokens []token // oldest first

type token struct {
	text    string
	expires time.Time
}

// issue adds a token to those that are still good.
func (t tokens) issue() tokens {
	now := time.Now()
	good := slices.DeleteFunc(t, func(old token) bool { return !now.Before(old.expires) })
	return append(good, token{rand.Text(), now.Add(TokenLife)})
}

func (t tokens) newest() string { return t[len(t)-1].text }

func (t tokens) accept(text string) bool {
	return slices.ContainsFunc(t, func(known token) bool {
		return subtle.ConstantTimeCompare([]byte(known.text), []byte(text)) == 1 && time.Now().Before(known.expires)
	})
}

// Status returns the robot's status, and a channel that closes when it changes.
func (s *Supervisor) Status() (Status, <-chan struct{}) {
	about := s.config.Env.Describe()
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.Version, status.FileSHA256 = s.config.Version, s.config.FileSHA256
	status.Token, status.Memory, status.Unsure = s.tokens.newest(), about.Memory, about.Unsure
	if s.retry != nil {
		status.RetryInMS = 1000 * max(1, math.Ceil(time.Until(s.retry.due).Seconds()))
	}
	s.showDevices(&status)
	return status, s.changed
}

// Warn puts a warning in the status, or takes it out if it is empty.
func (s *Supervisor) Warn(warning string) {
	s.update(func() { s.status.Warning = warning })
}

// update changes the status, and tells those who watch it.
func (s *Supervisor) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.announce()
}

func (s *Supervisor) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// enter changes the state, and voids every command that was made for the old one.
func (s *Supervisor) enter(state State, cause ending.Cause) {
	if state == Stopped && s.status.State != Stopped {
		stops := map[ending.Reason]int{} // earlier statuses share the old one
		maps.Copy(stops, s.status.Stops)
		stops[cause.Reason]++
		s.status.Stops = stops
	}
	s.status.State, s.status.Reason, s.status.Detail = state, cause.Reason, cause.Detail
	s.status.Handoff, s.status.Pausing, s.status.Aborted, s.halted = nil, false, false, false
	if state == Stopped {
		s.leaveAuto()
	} else if state == Running && s.job != nil {
		s.job.held = false
	}
	if state != Offline {
		s.named = namedStop{}
	}
	s.voidTokens()
}

func (s *Supervisor) accepts(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tokens.accept(token)
}

func (s *Supervisor) voidTokens() { s.tokens = tokens(nil).issue() }

// keepCurrent renews the token, and stops the robot when its lifetime ends.
func (s *Supervisor) keepCurrent(lifetime context.Context, over <-chan struct{}) {
	for ticks, ended := time.Tick(tokenPeriod), lifetime.Done(); ; {
		s.update(func() { s.tokens = s.tokens.issue() })
		select {
		case <-ticks:
		case <-ended:
			s.shutDown()
			ended = nil
		case <-over:
			return
		}
	}
}
