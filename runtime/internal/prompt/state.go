package prompt

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

const (
	// historyLength bounds the history: older steps distract more than they help.
	historyLength = 12
	// BytesPerToken is low for English and about right for other scripts, so
	// that the estimate errs toward a smaller state.
	BytesPerToken = 3
	// shortestCut is the size below which cutting a fact saves nothing.
	shortestCut = 200
)

// History is the latest of what has happened in a run.
type History struct {
	entries []string
	dropped int
}

// Add notes what became of a step.
func (h *History) Add(step int, call action.Call, outcome string) {
	h.entries = append(h.entries, fmt.Sprintf("step %d: %s %s", step, call, outcome))
	if len(h.entries) > historyLength {
		h.entries, h.dropped = h.entries[1:], h.dropped+1
	}
}

// Fit adds the history to a state and brings it within a budget of tokens:
// the oldest history goes first, then the ends of the longest facts.
func Fit(state model.State, history History, tokens int) (model.State, []trace.Cut, error) {
	state.History = append([]string{}, history.entries...)
	budget := tokens * BytesPerToken
	over := size(state) > budget
	for ; over && len(state.History) > 0; over = size(state) > budget {
		state.History, history.dropped = state.History[1:], history.dropped+1
	}
	var cuts []trace.Cut
	if history.dropped > 0 {
		cuts = append(cuts, trace.Cut{Of: "history", Dropped: history.dropped, Unit: "steps"})
	}
	if !over {
		return state, cuts, nil
	}
	facts := state.Observation
	for limit := budget; limit >= shortestCut; limit = limit * 3 / 4 {
		var factCuts []trace.Cut
		if state.Observation, factCuts = shorten(facts, limit); size(state) <= budget {
			return state, append(cuts, factCuts...), nil
		}
	}
	return state, nil, fmt.Errorf("the goal, the instructions and the facts do not fit in %d tokens; shorten them, or raise model.state_tokens", tokens)
}

// Room returns the bytes that a state has left for long texts. They get at least
// half of what the facts leave, and the history gives way for that.
func Room(state model.State, history History, tokens int) int {
	free := tokens*BytesPerToken - size(state)
	state.History = history.entries
	return max(tokens*BytesPerToken-size(state), free/2)
}

// shorten cuts each fact to limit bytes, and says so where the model sees it.
func shorten(facts action.Fields, limit int) (action.Fields, []trace.Cut) {
	var cuts []trace.Cut
	facts = slices.Clone(facts)
	for i, fact := range facts {
		if text := fact.Value.String(); len(text) > limit {
			kept := strings.ToValidUTF8(text[:limit], "")
			cuts = append(cuts, trace.Cut{Of: "observation." + fact.Name, Dropped: len(text) - len(kept), Unit: "bytes"})
			facts[i].Value = action.Text(fmt.Sprintf("%s … [%d more bytes not shown]", kept, len(text)-len(kept)))
		}
	}
	return facts, cuts
}

func size(state model.State) int { return len(state.AppendJSON(nil)) }

// Tokens estimates the size of a whole request.
func Tokens(request model.Request) int {
	body, _ := model.EncodeRequest("", request) // it has been sent already
	return len(body) / BytesPerToken
}
