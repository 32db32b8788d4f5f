package checkup_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/checkup"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// A reader is a server that shows its model part of a state.
type reader struct {
	keep        func(state string) string
	counts      func(sent, kept string) int
	guesses     bool
	slowOver    int // bytes
	refusesOver int
	largest     *int // of the states that it was sent
}

func (reader) Name() string { return "the reader" }

func (r reader) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	sent := string(request.State.AppendJSON(nil))
	*r.largest = max(*r.largest, len(sent))
	switch {
	case r.slowOver > 0 && len(sent) > r.slowOver:
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	case r.refusesOver > 0 && len(sent) > r.refusesOver:
		return model.Reply{}, model.NewStatusError(413, nil)
	}
	kept, picks := r.keep(sent), map[string]string{}
	for _, question := range request.Questions {
		for _, option := range question.Criteria {
			if !r.guesses && strings.Contains(kept, " "+option.Name) {
				picks[question.ID] = option.Name
			}
		}
	}
	return model.Reply{Answers: modeltest.Answers(request.Questions, picks, 0.9), Usage: model.Usage{InputTokens: r.counts(sent, kept)}}, nil
}

func TestStateFindsACut(t *testing.T) {
	whole := func(s string) string { return s }
	head := func(n int) func(string) string { return func(s string) string { return s[:min(n, len(s))] } }
	tail := func(s string) string { return s[max(0, len(s)-2000):] }
	ends := func(s string) string { return s[:min(1000, len(s))] + s[min(max(1000, len(s)-1000), len(s)):] }
	honest := func(_, kept string) int { return 60 + len(kept)/4 }
	early := func(sent, _ string) int { return len(sent) / 4 }
	none := func(_, _ string) int { return 0 }
	fixed := func(_, _ string) int { return 100 }

	for name, test := range map[string]struct {
		server reader
		grade  checkup.Grade
		says   string
	}{
		"whole":                     {reader{keep: whole, counts: honest}, checkup.Sound, "8000 tokens"},
		"whole, by the count alone": {reader{keep: whole, counts: honest, guesses: true}, checkup.Sound, "8000 tokens"},
		"whole, by the words alone": {reader{keep: whole, counts: none}, checkup.Sound, "8000 tokens"},
		"no way to tell":            {reader{keep: head(2000), counts: fixed, guesses: true}, checkup.Warning, "cannot be told"},
		"the end is cut":            {reader{keep: head(2000), counts: honest, guesses: true}, checkup.Failure, "state_tokens to 500"},
		"the last fifth is cut":     {reader{keep: head(20_000), counts: honest, guesses: true}, checkup.Failure, "state_tokens to 4000"},
		"the middle is cut":         {reader{keep: ends, counts: honest}, checkup.Failure, "state_tokens to 500"},
		"the end, with no count":    {reader{keep: head(2000), counts: none}, checkup.Failure, "state_tokens to 500"},
		"the start, with no count":  {reader{keep: tail, counts: fixed}, checkup.Failure, "state_tokens to 500"},
		"cut after it is counted":   {reader{keep: head(2000), counts: early}, checkup.Warning, "state_tokens to 500"},
		"refused":                   {reader{keep: whole, counts: honest, refusesOver: 4000}, checkup.Warning, "state_tokens to 1000"},
		"slow":                      {reader{keep: whole, counts: honest, slowOver: 4000}, checkup.Warning, "2000 tokens missed the deadline"},
	} {
		synctest.Test(t, func(t *testing.T) {
			test.server.largest = new(0)
			got := checkup.State(t.Context(), test.server, 8000, time.Second)
			if got.Grade != test.grade || !strings.Contains(got.Text, test.says) {
				t.Errorf("%s: got %+v, want %s with %q", name, got, test.grade, test.says)
			}
			if sent := *test.server.largest; sent > 24_000 || got.Grade == checkup.Sound && sent < 23_900 {
				t.Errorf("%s: the largest state had %d bytes, and a run's may have 24000", name, sent)
			}
		})
	}
}

func TestTheAdviceOfStateCuresTheCut(t *testing.T) {
	server := reader{keep: func(s string) string { return s[:min(2000, len(s))] }, counts: func(_, kept string) int { return len(kept) / 4 }, largest: new(0)}
	if got := checkup.State(t.Context(), server, 500, time.Minute); got.Grade != checkup.Sound {
		t.Errorf("%+v", got)
	}
}
