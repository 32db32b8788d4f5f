// Package env is the contract between the loop and what it drives.
package env

import (
	"context"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/stop"
)

// An Environment is a robot, or anything else that can be observed and acted on.
//
// An error from any method ends the run, as an environment_error unless it
// holds an ending.Cause. Only Enable and an Execute may actuate. Their
// context is the stop latch's permit, and once it is done they may not either.
type Environment interface {
	Describe() Description
	Safety() Safety
	// Begin connects and takes up a task. It actuates nothing. If it has to
	// wait, it tells people what for with SayWaiting.
	Begin(ctx context.Context, task Task) error
	// Enable makes the devices live, without motion. The interlocks hold by
	// then. It is called again when a person lifts a stop.
	Enable(ctx context.Context) error
	Observe(ctx context.Context) (Observation, error)
	// Recheck tests a call's conditions on readings taken from now on, and
	// works out all that it would do. It returns Unmet to refuse the call. The
	// Execute that it returns is the only way to act.
	Recheck(ctx context.Context, call action.Call) (Execute, error)
}

// Execute carries out one call that has passed its recheck.
type Execute func(ctx context.Context) (Result, error)

// Unmet says why a call may no longer run. The loop observes again.
type Unmet string

func (u Unmet) Error() string { return string(u) }

// A Description is what is known of an environment before it is observed.
type Description struct {
	Name         string
	Instructions string // for the model
	Simulated    bool
	Shadow       bool // nothing is carried out
	Actions      []action.Action
	Guards       []Guard
	Sight        *Sight   // nil if the model is shown no picture
	NoEscalate   bool     // leaves escalate out of the model's options
	Notes        []string // for every run's header
	Memory       action.Fields
	// MemoryValues lists, for each key that holds text, the values that it is known to take.
	MemoryValues map[string][]string
	// StartPoses lists, by its key in `remember`, where each device that cannot tell may be said to be.
	StartPoses map[string][]string
	Unsure     string // why memory cannot be trusted, if so
}

// A Guard is a question that the model is asked at every step, beside the action.
type Guard struct {
	model.Question
	// StopAbove, if set, ends the run when the probability of yes passes it.
	StopAbove *float64
}

// Safety is how an environment is watched and stopped.
type Safety struct {
	Targets    []stop.Target
	Interlocks stop.Interlocks // may be nil
	// AfterStop, if set, follows every stop. It must not cause motion.
	AfterStop func(ctx context.Context) error
}

// A Task is a goal in words.
type Task struct {
	Name string // empty for a goal that was typed in
	Goal string
	// Measured is set if the environment knows when the task is done.
	// Otherwise the model may say so, by picking finish.
	Measured bool
	// Params is an object with the values that the task was given, or null if it takes none.
	Params action.Value
}

// An Observation is the world at one step.
type Observation struct {
	Facts    action.Fields // what the model is told, and what tells one situation from another
	Texts    []Text        // what it is shown besides, as far as there is room
	Offers   action.Offers
	Withheld []action.Withheld
	Done     bool
	GoalMet  *bool // the environment's own verdict, if it gives one apart from Done
}

// A Text is long text for the model, such as a log. It is all that the relevance filter sees.
type Text struct{ Name, Body string }

// ChunkLength is the most characters in one chunk of a Text. A text of one chunk is never filtered.
const ChunkLength = 2000

// A Result is how an action went. One that is not OK is news for the model;
// a fault is an error.
type Result struct {
	OK     bool
	Text   string // brief, for the history
	Output string // the whole of it, if that is longer; it is a Text until the next action
	// Routine is set if Text says only that all went as expected. The model is then spared it.
	Routine bool
}

type waitingKey struct{}

// SayWaiting tells whoever watches the run what its start is waiting for, in
// words that follow "waiting for". It is for Begin, with the context that Begin
// was given, and may take as long as a write to the trace.
func SayWaiting(ctx context.Context, what string) {
	if hear, listened := ctx.Value(waitingKey{}).(func(string)); listened {
		hear(what)
	}
}

// OnWaiting returns a context under which SayWaiting calls hear, from any goroutine.
func OnWaiting(ctx context.Context, hear func(what string)) context.Context {
	return context.WithValue(ctx, waitingKey{}, hear)
}

// Readings are an environment as it stands, for people to watch.
type Readings struct {
	Readings   []Gauge `json:"readings"`
	Facts      []Gauge `json:"facts"`
	Interlocks []Gauge `json:"interlocks"` // true while they hold
	Fault      string  `json:"fault,omitempty"`
	Tables     []Table `json:"tables,omitempty"`
}

// A Table is what is needed to draw the space around an arm, whose base is at the origin.
type Table struct {
	Arm       string `json:"arm"` // its tool is at the readings ARM.x, ARM.y and ARM.z
	Workspace Box    `json:"workspace"`
	KeepOut   []Box  `json:"keep_out,omitempty"`
	// Objects names the readings that map names to {x, y}, perhaps with z and yaw, or to null for what is unknown.
	Objects []string `json:"objects,omitempty"`
}

// A Box is a range along each axis, in millimetres.
type Box struct {
	Name string     `json:"name,omitempty"`
	X    [2]float64 `json:"x"`
	Y    [2]float64 `json:"y"`
	Z    [2]float64 `json:"z"`
}

// A Gauge is one value with its age. One that is worked out from readings has
// the age of the reading that will go stale first, and none if it needs no reading.
type Gauge struct {
	Name     string       `json:"name"`
	Value    action.Value `json:"value"` // null if it is unknown
	Unit     string       `json:"unit,omitempty"`
	AgeMS    float64      `json:"age_ms"`
	MaxAgeMS float64      `json:"max_age_ms,omitempty"`
	Why      string       `json:"why,omitempty"` // why it is unknown, or does not hold
}
