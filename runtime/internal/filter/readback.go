package filter

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
)

// maxReadBack is how many chunks that were asked for stay in view.
const maxReadBack = 3

// ReadAction is the action that brings a chunk back, as a header lists it.
func ReadAction() action.Action {
	return action.Action{
		Name: action.ReadOutput, Risk: action.Read, Why: "it only changes what the model is shown",
		Description: "Look at a part of a long text that was left out.",
		Params: []action.Param{{
			Name: "chunk", Kind: action.KindFrom, From: "the chunks that the filter left out",
			Instructions: "If the next action is to look at a part of a long text that was left out, which part?",
		}},
	}
}

// Offer returns ReadAction with up to most chunks, if any is left out and unread.
func (f *Filter) Offer(most int) (action.Action, bool) {
	offer := ReadAction()
	options := &offer.Params[0].Options
	for _, t := range f.texts {
		unread := t.unread()
		unread = unread[:min(len(unread), most/len(f.texts))]
		slices.Sort(unread)
		for _, n := range unread {
			opening := strings.Join(strings.Fields(fmt.Sprintf("%.80s", t.chunks[n].of(t.Body))), " ")
			*options = append(*options, action.Option{Value: t.id(n), Meaning: fmt.Sprintf("%s, which begins: %s", t.title(n), opening)})
		}
	}
	return offer, len(*options) > 0
}

// unread puts the neighbours of what was read first, so that the model can page through.
func (t *text) unread() []int {
	var beside, others []int
	for _, n := range t.likeliest() {
		switch {
		case t.read[n] || t.shows(n):
		case t.read[n-1] || t.read[n+1]:
			beside = append(beside, n)
		default:
			others = append(others, n)
		}
	}
	return append(beside, others...)
}

func (t *text) id(n int) action.Value { return action.Text(fmt.Sprintf("%s_%d", t.Name, n+1)) }

func (t *text) title(n int) string {
	return fmt.Sprintf("part %d of %d of %s", n+1, len(t.chunks), t.Name)
}

// Read carries out a call of the action that Offer returned.
func (f *Filter) Read(call action.Call) env.Result {
	wanted := call.Params.Get("chunk")
	for _, t := range f.texts {
		for n, chunk := range t.chunks {
			if t.id(n) == wanted {
				t.read[n] = true
				f.readBack = append(f.readBack[max(0, len(f.readBack)+1-maxReadBack):], fmt.Sprintf("[%s]\n%s", t.title(n), chunk.of(t.Body)))
				return env.Result{OK: true, Text: t.title(n) + " is now shown as " + action.ReadOutput}
			}
		}
	}
	return env.Result{Text: fmt.Sprintf("there is no chunk %s", wanted)}
}

func (f *Filter) readBackField() action.Fields {
	if len(f.readBack) == 0 {
		return nil
	}
	return action.Fields{{Name: action.ReadOutput, Value: action.Text(strings.Join(f.readBack, "\n"))}}
}
