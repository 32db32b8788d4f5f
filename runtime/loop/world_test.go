package loop_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/stop"
)

// A world is an environment, a model and a trace that share one log, so that a
// test can assert on the order of everything. "step" moves it one place toward
// its goal, and "left" and "right" change nothing.
type world struct {
	loop.Config
	offers action.Offers
	goal   int
	// hooks replace what is done at a point: begin, enable, observe, ask,
	// recheck, move, halt, on_stop, or a record's type.
	hooks map[string]func(context.Context) error

	mu        sync.Mutex
	events    []string
	place     int
	script    []answer
	requests  []model.Request
	interlock error
}

type answer struct {
	action      string
	probability float64
}

func sure(names ...string) []answer {
	answers := make([]answer, len(names))
	for i, name := range names {
		answers[i] = answer{name, 1}
	}
	return answers
}

// newWorld answers from script, and with its last line from then on.
func newWorld(script ...answer) *world {
	w := &world{
		script: script, goal: 2, hooks: map[string]func(context.Context) error{},
		offers: action.Offers{{Name: "step", Risk: action.Destructive}, {Name: "left", Risk: action.Write}, {Name: "right", Risk: action.Write}},
	}
	w.Config = loop.Config{Env: w, Model: w, Trace: w, Task: env.Task{Goal: "Get there.", Measured: true}}
	return w
}

func (w *world) run(t *testing.T) loop.Outcome { return loop.New(w.Config).Run(t.Context()) }

func (w *world) at(ctx context.Context, point string) error {
	w.mu.Lock()
	w.events = append(w.events, point)
	w.mu.Unlock()
	if hook := w.hooks[point]; hook != nil {
		return hook(ctx)
	}
	return nil
}

func (w *world) log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.events, " ")
}

func (w *world) Describe() env.Description                   { return env.Description{Name: "world", Actions: w.offers} }
func (w *world) Begin(ctx context.Context, _ env.Task) error { return w.at(ctx, "begin") }
func (w *world) Enable(ctx context.Context) error            { return w.at(ctx, "enable") }
func (w *world) Name() string                                { return "the script" }
func (w *world) Notify(func())                               {}

func (w *world) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.interlock
}

func (w *world) breakInterlock(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.interlock = err
}

func (w *world) Safety() env.Safety {
	return env.Safety{
		Targets:    []stop.Target{{Name: "motor", Stop: func(ctx context.Context) error { return w.at(ctx, "halt") }}},
		Interlocks: w,
		AfterStop:  func(ctx context.Context) error { return w.at(ctx, "on_stop") },
	}
}

func (w *world) Observe(ctx context.Context) (env.Observation, error) {
	err := w.at(ctx, "observe")
	return env.Observation{
		Facts:  action.Fields{{Name: "place", Value: action.Number(float64(w.place))}},
		Offers: w.offers, Done: w.Task.Measured && w.place == w.goal,
	}, err
}

func (w *world) Recheck(ctx context.Context, call action.Call) (env.Execute, error) {
	return func(ctx context.Context) (env.Result, error) {
		if err := w.at(ctx, "move"); err != nil {
			return env.Result{}, err
		}
		time.Sleep(time.Second)
		if call.Action == "step" {
			w.place++
		}
		return env.Result{OK: call.Action == "step", Text: "so it went"}, nil
	}, w.at(ctx, "recheck")
}

func (w *world) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	next := w.script[min(len(w.requests), len(w.script)-1)]
	w.requests = append(w.requests, request)
	answers := modeltest.Answers(request.Questions, map[string]string{"next_action": next.action}, next.probability)
	return model.Reply{Answers: answers}, w.at(ctx, "ask")
}

func (w *world) Write(line []byte) (int, error) {
	var record struct{ Type string }
	if err := json.Unmarshal(line, &record); err != nil {
		return 0, err
	}
	return len(line), w.at(context.Background(), record.Type)
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// hang ignores its context until the test is over.
func hang(t *testing.T) func(context.Context) error {
	return func(context.Context) error {
		<-t.Context().Done()
		return nil
	}
}

func failWith(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}
