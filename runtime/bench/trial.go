package bench

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"sync"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

// A Trial is one run of one arm.
type Trial struct {
	Reason   ending.Reason `json:"reason"`
	GoalMet  bool          `json:"goal_met"`
	Unscored string        `json:"unscored,omitempty"` // why it says nothing of the arm
	Trace    string        `json:"trace,omitempty"`    // within the bench's folder
	Counts

	latencies []float64
	picks     []pick
	answered  string // the version of the model
	estimated bool   // the server gave no count of tokens
}

// Counts are what a trial took, or the sum or the mean of several.
type Counts struct {
	Steps        float64 `json:"steps"`
	Refusals     float64 `json:"refusals"`
	WrongMoves   float64 `json:"wrong_moves"` // actions that ran, where the rules would have picked another
	ReadBacks    float64 `json:"read_backs"`  // they are among the steps too
	Tokens       float64 `json:"tokens"`
	FilterTokens float64 `json:"filter_tokens"` // they are among the tokens too
	Cost         float64 `json:"cost"`
	ModelMS      float64 `json:"model_ms"` // waiting for the model, the filter's requests too
}

// A pick is one that the rules have a view on.
type pick struct {
	weakest float64
	right   bool
}

// unscoredReasons are the endings that tell of the provider or of this computer, and not of the set-up.
var unscoredReasons = []ending.Reason{ending.ModelError, ending.ModelTimeout, ending.TraceError, ending.InternalError}

func (b *Bench) runTrial(ctx context.Context, arm int, task string, seed uint64) Trial {
	world, err := b.plan.Arms[arm].Open(task, seed)
	if err != nil {
		return Trial{Reason: ending.EnvironmentError, Unscored: err.Error()}
	}
	defer world.Close()
	if !world.Config.Env.Describe().Simulated {
		return Trial{Reason: ending.EnvironmentError, Unscored: "the environment is not simulated, and a bench opens no hardware"}
	}
	m := &meter{Model: world.Config.Model, bench: b, rules: world.Rules}
	m.trial.Trace = filepath.Join("traces", fmt.Sprintf("%.100s-%d-%s.jsonl", url.PathEscape(task), seed, labelOf(arm)))
	file := trace.NewFile(filepath.Join(b.plan.Folder, m.trial.Trace))
	defer file.Close()
	config := world.Config
	if config.Model, config.Watch, config.Trace = m, m.watch, file; b.plan.Arms[arm].Filter {
		config.Filter = file
	}
	end := loop.New(config).Run(ctx).End

	m.mu.Lock()
	defer m.mu.Unlock()
	trial := m.trial
	trial.Reason, trial.GoalMet = end.Reason, end.GoalMet != nil && *end.GoalMet
	switch {
	case end.Reason == ending.Signal || end.Reason == ending.Operator:
		trial.Unscored = "the bench was cut short"
	case slices.Contains(unscoredReasons, end.Reason):
		trial.Unscored = end.Detail
	case end.GoalMet == nil:
		trial.Unscored = "the task has no `done`, so nothing measures its goal"
	}
	return trial
}

// A meter stands between a run and its model, and counts.
type meter struct {
	model.Model
	bench *Bench
	rules rules.Policy

	mu    sync.Mutex // an answer that comes late may outlast its run
	trial Trial
	ruled action.Call // the rules' pick at this step
}

func (m *meter) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	reply, err := m.Model.Ask(ctx, request)
	if err != nil {
		return reply, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := reply.Usage
	if usage.InputTokens == 0 { // or a cap on cost would never be reached
		usage.InputTokens, m.trial.estimated = prompt.Tokens(request), true
	}
	if usage.Cost == 0 && !rules.StandsIn(m.Name()) {
		usage.Cost = float64(usage.InputTokens) / 1e6 * m.bench.plan.Price
	}
	m.bench.spend(usage.Cost)
	tokens := float64(usage.InputTokens + usage.OutputTokens)
	m.trial.Tokens, m.trial.Cost, m.trial.answered = m.trial.Tokens+tokens, m.trial.Cost+usage.Cost, reply.Model
	if len(request.Excerpts) > 0 {
		m.trial.FilterTokens += tokens
	} else {
		m.ruled = m.rules.Choose(request)
	}
	return reply, nil
}

func (m *meter) watch(record trace.Record, _ []byte) {
	decision, isDecision := record.(*trace.Decision)
	if !isDecision {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t, latency := &m.trial, decision.LatencyMS
	if decision.Filter != nil {
		latency += decision.Filter.LatencyMS
	}
	t.Steps, t.ModelMS, t.latencies = t.Steps+1, t.ModelMS+latency, append(t.latencies, latency)
	if decision.Verdict == gate.Refused {
		t.Refusals++
	}
	switch ran := decision.Verdict == gate.Run; {
	case decision.Action == action.ReadOutput && ran:
		t.ReadBacks++
	case decision.Action == action.ReadOutput, decision.Action == action.Escalate, m.ruled.Action == action.Escalate:
	default:
		right := isCall(decision.Call, m.ruled)
		if t.picks = append(t.picks, pick{decision.Weakest, right}); ran && !right {
			t.WrongMoves++
		}
	}
}

// isCall allows for a rule that spells out a parameter as null, where a pick leaves it out.
func isCall(picked, ruled action.Call) bool {
	return picked.Action == ruled.Action &&
		!slices.ContainsFunc(ruled.Params, func(param action.Field) bool { return picked.Params.Get(param.Name) != param.Value })
}
