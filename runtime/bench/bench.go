// Package bench runs tasks over seeded worlds, in one set-up or in two side by
// side, and says what the results are evidence of.
package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
)

// A Plan is what a bench runs.
type Plan struct {
	Arms      []Arm // one, or two to compare
	Tasks     []string
	FirstSeed uint64
	Seeds     int
	Jobs      int           // how many seeds run at once
	MaxCost   float64       // in US dollars; zero for no cap
	MaxTime   time.Duration // zero for no cap
	Price     float64       // of a million input tokens, where the server gives no cost
	Folder    string        // for the traces
}

// An Arm is one set-up.
type Arm struct {
	Setup
	// Open returns a fresh world, which must be simulated.
	Open func(task string, seed uint64) (World, error)
}

// A Setup says what an arm is.
type Setup struct {
	Source string          `json:"source"` // the robot file, or the built-in environment
	Model  string          `json:"model"`
	Gate   gate.Thresholds `json:"gate"`
	Filter bool            `json:"filter"`
}

// A World is ready for one run.
type World struct {
	Config loop.Config  // less the trace
	Rules  rules.Policy // by which a move is wrong
	Close  func()
}

// A Bench is a plan at work.
type Bench struct {
	plan  Plan
	began time.Time
	halt  context.CancelCauseFunc

	mu       sync.Mutex
	pairs    []Pair
	spent    float64
	cutShort string
}

// A Pair is one task on one seed, with a trial for each arm.
type Pair struct {
	Task   string  `json:"task"`
	Seed   uint64  `json:"seed"`
	Trials []Trial `json:"trials"`
}

func (p Pair) scored() bool {
	return !slices.ContainsFunc(p.Trials, func(trial Trial) bool { return trial.Unscored != "" })
}

// New returns a bench that has run nothing.
func New(plan Plan) *Bench { return &Bench{plan: plan, began: time.Now()} }

// Run works through the plan, a seed at a time, until it is through, a cap is
// reached or ctx is done.
func (b *Bench) Run(ctx context.Context) {
	ctx, b.halt = context.WithCancelCause(ctx)
	defer b.halt(nil)
	if b.plan.MaxTime > 0 {
		defer time.AfterFunc(b.plan.MaxTime, func() { b.halt(fmt.Errorf("it reached its cap of %s", b.plan.MaxTime)) }).Stop()
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, b.plan.Jobs)
	for n := 0; n < b.planned(); n++ {
		if slots <- struct{}{}; ctx.Err() != nil {
			break
		}
		running.Go(func() {
			b.runPair(ctx, b.plan.Tasks[n%len(b.plan.Tasks)], b.plan.FirstSeed+uint64(n/len(b.plan.Tasks)))
			<-slots
		})
	}
	running.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	interrupted := func(p Pair) bool { return !p.scored() }
	if ctx.Err() != nil && (len(b.pairs) < b.planned() || slices.ContainsFunc(b.pairs, interrupted)) {
		b.cutShort = context.Cause(ctx).Error()
	}
}

func (b *Bench) planned() int { return b.plan.Seeds * len(b.plan.Tasks) }

// runPair runs the arms at the same time, so that a slow minute at the provider falls on both.
func (b *Bench) runPair(ctx context.Context, task string, seed uint64) {
	pair := Pair{task, seed, make([]Trial, len(b.plan.Arms))}
	var arms sync.WaitGroup
	for i := range pair.Trials {
		arms.Go(func() { pair.Trials[i] = b.runTrial(ctx, i, task, seed) })
	}
	arms.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pairs = append(b.pairs, pair)
}

// spend ends the bench at its cap. Requests that are on their way are still paid for.
func (b *Bench) spend(cost float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent += cost; b.plan.MaxCost > 0 && b.spent >= b.plan.MaxCost {
		b.halt(fmt.Errorf("it reached its cap of $%g", b.plan.MaxCost))
	}
}

// Progress says how far the bench has come. Like Report, it may be called at any time.
func (b *Bench) Progress() (done, planned int, spent float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.pairs), b.planned(), b.spent
}

func labelOf(arm int) string { return string(rune('A' + arm)) }
