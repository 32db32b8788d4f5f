package robot

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/supervise"
)

// A spoiler changes one reply, or returns an error in its place.
type spoiler func(model.Answers) error

// A spoiltModel gives the rules' replies, the first few through its spoilers.
type spoiltModel struct {
	model.Model
	spoilers []spoiler
}

func (m *spoiltModel) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	reply, err := m.Model.Ask(ctx, request)
	if err == nil && len(m.spoilers) > 0 {
		err, m.spoilers = m.spoilers[0](reply.Answers), m.spoilers[1:]
	}
	return reply, err
}

func TestARetryPassesOverNothingThatCallsForAPerson(t *testing.T) {
	const file = `guards: {near: {instructions: Is a person near, stop_above: 0.5}}
triggers: {boot: {on_start: true, task: once, retry: {after: 5s, times: 3}}}
`
	down := func(answers model.Answers) error { clear(answers); return errors.New("503") }
	unsure := func(answers model.Answers) error {
		next := answers["next_action"]
		next.Probabilities, next.Confidence = map[string]float64{"act": 0.6, "escalate": 0.4}, nil
		answers["next_action"] = next
		return nil
	}
	picks := func(next model.Answer) spoiler {
		return func(answers model.Answers) error { answers["next_action"] = next; return nil }
	}
	only := func(guard model.Answer) spoiler {
		return func(answers model.Answers) error {
			for id := range answers {
				if answers[id] = guard; !strings.Contains(id, "near") {
					delete(answers, id)
				}
			}
			return nil
		}
	}
	cutShort := func(answers model.Answers) error {
		return errors.Join(only(model.Answer{Type: model.Noul, Noul: new(0.99)})(answers), errors.New("truncated"))
	}
	garbled := func(answers model.Answers) error {
		reply, err := model.DecodeReply([]byte(`{"answers":{"near":{"type":"noul","noul":0.99,"confidence":NaN}}}`))
		clear(answers)
		maps.Copy(answers, reply.Answers)
		return err
	}
	for name, c := range map[string]struct {
		spoilers []spoiler
		disk     io.Writer
		want     ending.Reason
	}{
		"nothing":           {[]spoiler{down}, io.Discard, ending.EnvironmentTerminal},
		"a guard's no only": {[]spoiler{only(model.Answer{Type: model.Noul, Noul: new(0.1)})}, io.Discard, ending.ModelError},
		"a guard's yes":     {[]spoiler{only(model.Answer{Type: model.Noul, Noul: new(0.99)})}, io.Discard, ending.Guard},
		"a declined guard":  {[]spoiler{only(model.Answer{Type: model.Refusal})}, io.Discard, ending.ModelError},
		"a flawed yes":      {[]spoiler{only(model.Answer{Type: model.Noul, Noul: new(1.001)})}, io.Discard, ending.Guard},
		"a yes cut short":   {[]spoiler{cutShort}, io.Discard, ending.Guard},
		"an unread yes":     {[]spoiler{garbled}, io.Discard, ending.ModelError},
		"a yes in words":    {[]spoiler{only(model.Answer{Type: model.Noul, Choice: "true"})}, io.Discard, ending.ModelError},
		"a declined pick":   {[]spoiler{picks(model.Answer{Type: model.Refusal})}, io.Discard, ending.ModelError},
		"a flawed plea":     {[]spoiler{picks(model.Answer{Type: model.Choice, Choice: action.Escalate})}, io.Discard, ending.ModelError},
		"a refused move":    {[]spoiler{unsure, down}, io.Discard, ending.ModelError},
		"a broken trace":    {[]spoiler{down}, fullAt("unanswered"), ending.ModelError},
	} {
		withRig(t, goOnce+file, func(r rig) {
			task, _ := r.file.Task("")
			config := loop.Config{Env: r.Robot, Task: task, Model: &spoiltModel{r.file.Rules(task), c.spoilers}, Trace: c.disk}
			unattended := r.Unattended()
			unattended.Resume = true
			s := supervise.New(supervise.Config{
				Env: r.Robot, Tasks: r.file.Tasks(), Gate: gate.Defaults(), Serve: true, Idle: r.Idle, Unattended: unattended,
				Prepare: func(env.Task) supervise.Job { return supervise.Job{Config: config} },
			})
			ctx, cancel := context.WithCancel(r.Context())
			var status supervise.Status
			time.AfterFunc(time.Minute, func() { status, _ = s.Status(); cancel() })
			s.Serve(ctx)
			moved := slices.ContainsFunc(r.cart.told, func(told string) bool { return strings.HasSuffix(told, "go a") })
			if retried := c.want == ending.EnvironmentTerminal; status.Reason != c.want || moved != retried || status.Auto != retried {
				r.Errorf("%s: the cart was told %q; %+v", name, r.cart.told, status)
			}
			if strings.Contains(status.Detail, "not retried, since") != (c.want == ending.ModelError) ||
				strings.Contains(status.Detail, "invalid too") != (c.want == ending.Guard) {
				r.Errorf("%s: the status says %q", name, status.Detail)
			}
		})
	}
}
