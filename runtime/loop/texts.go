package loop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/internal/filter"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// LastResult is the name under which the model is shown the last action's long output.
const LastResult = "last_result"

// keepDeadline lets an SD card take the largest text that an environment may send.
const keepDeadline = 10 * time.Second

// A TextStore keeps whole texts for the relevance filter. *trace.File is one.
type TextStore interface {
	Keep(text string) (where string, err error)
}

func (r *Run) newFilter() *filter.Filter {
	if r.config.Filter == nil {
		return nil
	}
	return &filter.Filter{Ask: r.askInTime, Keep: func(text string) (string, error) {
		ctx, cancel := context.WithTimeout(r.latch.Armed(), keepDeadline)
		defer cancel()
		return callBounded(ctx, 0, func(context.Context) (string, error) { return r.config.Filter.Keep(text) })
	}}
}

// showTexts adds a step's long texts to its state, through the filter if that
// is on, and notes in asked what became of them.
func (r *Run) showTexts(seen env.Observation, state *model.State, asked *trace.Asked) {
	texts := seen.Texts
	if r.output != "" && !slices.ContainsFunc(texts, func(text env.Text) bool { return strings.HasSuffix(text.Body, r.output) }) {
		texts = append(slices.Clip(texts), env.Text{Name: LastResult, Body: r.output})
	}
	room := 0
	if len(texts) > 0 {
		room = prompt.Room(*state, r.history, r.config.Limits.StateTokens) - len(texts)*nameRoom
	}
	var shown action.Fields
	if r.filter != nil {
		shown, asked.Filter = r.filter.Show(filter.Step{State: *state, Offers: seen.Offers, Guards: r.about.Guards, Texts: texts, Room: room})
	} else {
		shown, asked.Cuts = shortened(texts, room)
	}
	for _, field := range shown {
		asked.Texts = append(asked.Texts, field.Name)
	}
	state.Observation = append(slices.Clip(state.Observation), shown...)
}

// nameRoom is enough for a text's name, with its punctuation.
const nameRoom = 80

// shortened keeps both ends of each text, within an equal share of room.
func shortened(texts []env.Text, room int) (shown action.Fields, cuts []trace.Cut) {
	for _, text := range texts {
		short, dropped := filter.Shorten(text.Body, room/len(texts))
		shown = append(shown, action.Field{Name: text.Name, Value: action.Text(short)})
		if dropped > 0 {
			cuts = append(cuts, trace.Cut{Of: "observation." + text.Name, Dropped: dropped, Unit: "bytes"})
		}
	}
	return shown, cuts
}

// readsBack reports whether the name read_output is the filter's, and not the environment's.
func (r *Run) readsBack() bool {
	_, taken := action.Offers(r.about.Actions).Find(action.ReadOutput)
	return r.filter != nil && !taken
}

// withReadBack adds read_output to the offers, if there is something to read and the request has room.
func (r *Run) withReadBack(offers action.Offers) action.Offers {
	if !r.readsBack() {
		return offers
	}
	offer, open := r.filter.Offer(r.config.Limits.Options)
	more := append(slices.Clip(offers), offer)
	questions := prompt.Questions(more, !r.config.Task.Measured)
	if !open || len(questions[0].Criteria) > r.config.Limits.Options || len(questions)+len(r.about.Guards) > action.MaxQuestions {
		return offers
	}
	return more
}

// readBack touches no device, and is no move, so it has no recheck and hides no repeat.
func (r *Run) readBack(decision *trace.Decision) error {
	result := r.filter.Read(decision.Call)
	if err := r.recorder.record(decision); err != nil {
		return err
	}
	r.executed++
	return r.conclude(decision, result, 0)
}

// noteOutput keeps an action's long output for the steps up to the next action.
func (r *Run) noteOutput(call action.Call, result *env.Result) {
	if r.output = result.Output; r.filter == nil {
		return
	}
	if r.filter.Acted(call); r.output != "" { // or its start would reach the history unfiltered
		result.Text = fmt.Sprintf("%d bytes of output", len(r.output))
	}
}
