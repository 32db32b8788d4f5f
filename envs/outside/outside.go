// Package outside runs an environment that is not ours, such as an MCP server
// or a process, under the same gate, stop and trace as a robot file.
package outside

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// MaxMessage bounds any one message from an environment.
const MaxMessage = 64 << 20

// checksumFact stands among the facts for a text that is too long to be one.
const checksumFact = "text_checksum"

// A Backend is the far side. Its calls must return when their context is done.
type Backend interface {
	Reset(ctx context.Context, goal string) error
	Observe(ctx context.Context) (Observation, error)
	Execute(ctx context.Context, call action.Call) (Result, error)
	// Stop is called only if the Space has a stop, and may come during any other call.
	Stop(ctx context.Context) error
}

// An Observation is what an environment says of itself.
type Observation struct {
	Text   string        `json:"text"`
	Fields action.Fields `json:"fields"`
	// Candidates has the values for `from` parameters: lists, or maps of values to meanings.
	Candidates map[string]Candidates `json:"candidates"`
	Terminal   bool                  `json:"terminal"`
	GoalMet    *bool                 `json:"goal_met,omitempty"`
}

// A Result is how an action went.
type Result struct {
	OK       bool          `json:"ok"`
	Text     string        `json:"text"`
	Fields   action.Fields `json:"fields"`
	Terminal bool          `json:"terminal"`
}

// An Environment is a Backend with its Space. It implements env.Environment.
type Environment struct {
	space    *Space
	backend  Backend
	failure  error // why there is no backend
	goal     string
	isReset  atomic.Bool
	terminal atomic.Bool // the last result said so
	seen     atomic.Pointer[timedFacts]
}

type timedFacts struct {
	facts action.Fields
	at    time.Time
}

// New returns the environment, or why it is not fit to be run.
func New(space *Space, backend Backend) (*Environment, error) {
	return &Environment{space: space, backend: backend}, space.Check()
}

// Failed returns an environment that could not be reached. Its runs end at
// once, with that failure, and leave a trace like any other.
func Failed(space *Space, failure error) *Environment {
	return &Environment{space: space, failure: failure}
}

// Describe implements env.Environment.
func (e *Environment) Describe() env.Description {
	return env.Description{
		Name: e.space.Name, Instructions: e.space.Instructions, Simulated: e.space.Simulated,
		Actions: e.space.Actions, Guards: e.space.Guards, NoEscalate: e.space.NoEscalate, Notes: e.space.Notes(),
	}
}

// Safety implements env.Environment.
func (e *Environment) Safety() env.Safety {
	if !e.space.Stops || e.failure != nil {
		return env.Safety{}
	}
	return env.Safety{Targets: []stop.Target{{Name: e.space.Name, Stop: e.backend.Stop}}}
}

// Begin implements env.Environment.
func (e *Environment) Begin(_ context.Context, task env.Task) error {
	e.goal = task.Goal
	e.isReset.Store(false)
	e.terminal.Store(false)
	return e.failure
}

// Enable implements env.Environment. The reset is here, under the latch's
// permit, since we cannot know what it does; a lifted stop does not repeat it.
func (e *Environment) Enable(ctx context.Context) error {
	if e.isReset.Swap(true) {
		return nil
	}
	return e.within(ctx, "reset", func(ctx context.Context) error { return e.backend.Reset(ctx, e.goal) })
}

// within gives a call its deadline, and its error a name.
func (e *Environment) within(ctx context.Context, what string, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, e.space.Timeout)
	defer cancel()
	switch err := call(ctx); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ending.Because(ending.EnvironmentError, "%s did not answer %s within %s; if it needs longer, raise --env-timeout", e.space.Name, what, e.space.Timeout)
	default:
		return ending.Because(ending.EnvironmentError, "%s failed at %s: %s", e.space.Name, what, Brief(err.Error()))
	}
}

// Observe implements env.Environment.
func (e *Environment) Observe(ctx context.Context) (env.Observation, error) {
	var said Observation
	if err := e.within(ctx, "observe", func(ctx context.Context) (err error) {
		said, err = e.backend.Observe(ctx)
		return err
	}); err != nil {
		return env.Observation{}, err
	}
	seen := env.Observation{Done: said.Terminal || e.terminal.Load(), GoalMet: said.GoalMet, Offers: make(action.Offers, 0, len(e.space.Actions))}
	if len(said.Text) > env.ChunkLength {
		digest := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(said.Text)))
		seen.Facts, seen.Texts = action.Fields{{Name: checksumFact, Value: action.Text(digest)}}, []env.Text{{Name: "text", Body: said.Text}}
	} else if said.Text != "" {
		seen.Facts = action.Fields{{Name: "text", Value: action.Text(said.Text)}}
	}
	for _, field := range said.Fields {
		if slices.Contains([]string{"text", checksumFact, loop.LastResult, action.ReadOutput}, field.Name) {
			field.Name = "fields." + field.Name
		}
		seen.Facts = append(seen.Facts, field)
	}
	for _, a := range e.space.Actions {
		if offer, why := e.space.offer(a, said.Candidates); why != "" {
			seen.Withheld = append(seen.Withheld, action.Withheld{Action: a.Name, Why: why})
		} else {
			seen.Offers = append(seen.Offers, offer)
		}
	}
	shown := slices.Clip(seen.Facts)
	for _, text := range seen.Texts {
		shown = append(shown, action.Field{Name: text.Name, Value: action.Text(Brief(text.Body))})
	}
	e.seen.Store(&timedFacts{shown, time.Now()})
	return seen, nil
}

// Recheck implements env.Environment. Before a destructive action it observes again.
func (e *Environment) Recheck(ctx context.Context, call action.Call) (env.Execute, error) {
	if known, _ := action.Offers(e.space.Actions).Find(call.Action); known.Risk.Above(action.Write) {
		seen, err := e.Observe(ctx)
		if err != nil {
			return nil, err
		} else if seen.Done {
			return nil, env.Unmet("the environment has reached its end")
		} else if _, err := seen.Offers.Match(call); err != nil {
			return nil, env.Unmet(err.Error())
		}
	}
	return func(ctx context.Context) (env.Result, error) {
		var result Result
		err := e.within(ctx, call.Action, func(ctx context.Context) (err error) {
			result, err = e.backend.Execute(ctx, call)
			return err
		})
		e.terminal.Store(result.Terminal)
		if result.Text == "" && len(result.Fields) > 0 {
			fields, _ := result.Fields.MarshalJSON()
			result.Text = string(fields)
		}
		told := env.Result{OK: result.OK, Text: Brief(result.Text)}
		if told.Text != result.Text {
			told.Output = result.Text
		}
		return told, err
	}, nil
}

// Readings returns the facts of the last observation, for people to watch.
func (e *Environment) Readings() env.Readings {
	all := env.Readings{Readings: []env.Gauge{}, Facts: []env.Gauge{}, Interlocks: []env.Gauge{}}
	if e.failure != nil {
		all.Fault = e.failure.Error()
	}
	if seen := e.seen.Load(); seen != nil {
		const most = 100
		for _, fact := range seen.facts[:min(len(seen.facts), most)] {
			if text := fact.Value.String(); len(text) > briefLength {
				fact.Value = action.Text(Brief(text))
			}
			all.Facts = append(all.Facts, env.Gauge{
				Name: fact.Name, Value: fact.Value, AgeMS: trace.Milliseconds(time.Since(seen.at)), MaxAgeMS: trace.Milliseconds(e.space.Timeout),
			})
		}
	}
	return all
}

const briefLength = 1000

// Brief cuts an environment's words to a length fit for a history or a message.
func Brief(text string) string {
	if len(text) <= briefLength {
		return text
	}
	return fmt.Sprintf("%s … [%d more bytes]", strings.ToValidUTF8(text[:briefLength], ""), len(text)-briefLength)
}
