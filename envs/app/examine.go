package app

import (
	"context"

	"s1edge/envs/robot"
	"s1edge/runtime/checkup"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

// Examine checks all that a run needs, as `doctor` does. It moves nothing. needModel is as in
// Options, and waiting is told what the model is waited for.
func (r *Robot) Examine(ctx context.Context, needModel bool, waiting func(what string)) []checkup.Finding {
	state, noState := StateDir()
	findings := append(r.examineDevices(ctx, state), r.examineModel(ctx, needModel, waiting)...)
	if r.File.Broker.URL != "" {
		findings = append(findings, checkup.Broker(ctx, r.File.Broker))
	}
	if noState != nil {
		return append(findings, checkup.Of("traces", "", noState))
	}
	return append(findings, checkup.Traces(TracesIn(state)))
}

func (r *Robot) examineDevices(ctx context.Context, state string) []checkup.Finding {
	nothingToStop := func(ending.Cause) *trace.Stop { return &trace.Stop{} }
	guarded, err := r.guard(robot.GuardOptions{ReadOnly: true, StateDir: state, Stop: nothingToStop, SentinelArgs: []string{sentinelArg}})
	if err != nil {
		return []checkup.Finding{checkup.Of("robot", "", err)}
	}
	defer guarded.close()
	return guarded.Examine(ctx)
}

func (r *Robot) examineModel(ctx context.Context, needed bool, waiting func(string)) []checkup.Finding {
	limits := r.File.Limits
	m, err := OpenModel(r.Settings(), r.Simulated, needed)
	if err != nil {
		return []checkup.Finding{checkup.Of("model", "", err)}
	}
	defer m.Close()
	if m.remote == nil {
		return []checkup.Finding{checkup.Warn("model", "none is asked, since "+rules.Name+" is a fixed policy; for goals in words, set a key or --model-url")}
	}
	if err := m.Await(ctx, limits, waiting); err != nil {
		return []checkup.Finding{checkup.Of("model", "", err)}
	}
	answers := checkup.Model(ctx, m.remote, r.File.Actions(), limits.Deadline)
	if answers.Failed() {
		return []checkup.Finding{answers}
	}
	findings := []checkup.Finding{answers}
	if len(r.Settings().Images) > 0 {
		findings = append(findings, checkup.Sight(ctx, m.remote, limits.Deadline))
	}
	return append(findings, checkup.State(ctx, m.remote, limits.StateTokens, limits.Deadline))
}
