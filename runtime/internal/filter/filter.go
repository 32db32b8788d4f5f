// Package filter shows the model the parts of a long text that a step needs.
// It sees texts alone: no fact, condition or interlock passes through it.
package filter

import (
	"cmp"
	"fmt"
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// keepAbove is the probability above which a chunk is shown.
const keepAbove = 0.5

// A Filter serves one run.
type Filter struct {
	// Keep stores a whole text, and says where.
	Keep func(text string) (where string, err error)
	Ask  func(model.Request) (model.Reply, error)

	lastAction string
	texts      []*text       // of the last step
	facts      action.Fields // on which they were judged; nil if they were not
	readBack   []string      // the chunks asked for since the last action
}

// A Step is what the texts are judged for.
type Step struct {
	State  model.State // with the facts, and no history
	Offers action.Offers
	Guards []env.Guard
	Texts  []env.Text
	Room   int // for all the texts together, in bytes
}

// A text is one that is longer than a chunk.
type text struct {
	env.Text
	where  string
	chunks []span
	odds   map[int]float64 // by chunk, of those that were judged
	read   map[int]bool
	shown  []span
}

// Acted tells the filter of an action that ran. What was read back was for choosing it.
func (f *Filter) Acted(call action.Call) {
	f.lastAction, f.readBack, f.texts = call.String(), nil, nil
}

// Show returns each text as the model is to see it, and how that came about. The
// record is nil if none was long enough to filter. A filter that fails shows
// both ends of each text.
func (f *Filter) Show(step Step) (shown action.Fields, record *trace.Filtering) {
	var long []*text
	for _, t := range step.Texts {
		if chunks := split(t.Body); len(chunks) > 1 {
			long = append(long, &text{Text: t, chunks: chunks, read: map[int]bool{}})
		} else {
			shown = append(shown, action.Field{Name: t.Name, Value: action.Text(t.Body)})
			step.Room -= weight(t.Body)
		}
	}
	readBack := f.readBackField()
	for _, field := range readBack {
		step.Room -= weight(field.Value.String())
	}
	if len(long) == 0 {
		f.texts = nil
		return append(shown, readBack...), nil
	}
	record = f.judgeOnce(step, long)
	for _, t := range f.texts {
		if room := step.Room / len(long); record.Error == "" {
			t.keepRelevant(room)
		} else {
			t.shown = headAndTail(t.Body, room-markerRoom(t.where))
		}
		rendered, _ := render(t.Body, t.shown, t.where)
		shown = append(shown, action.Field{Name: t.Name, Value: action.Text(rendered)})
		record.Texts = append(record.Texts, t.record())
	}
	return append(shown, readBack...), record
}

// judgeOnce stands by the last answers while nothing has changed, since asking
// again would cost as much, and make a lottery of what is shown.
func (f *Filter) judgeOnce(step Step, long []*text) *trace.Filtering {
	same := slices.EqualFunc(f.texts, long, func(a, b *text) bool { return a.Text == b.Text })
	if same && f.facts != nil && slices.Equal(f.facts, step.State.Observation) {
		return &trace.Filtering{Reused: true}
	}
	if f.facts = nil; !same {
		f.texts = long
	}
	for _, t := range f.texts {
		var err error
		if t.where, err = f.Keep(t.Body); err != nil {
			return &trace.Filtering{Error: fmt.Sprintf("cannot store %s: %v", t.Name, err)}
		}
	}
	record, err := f.judge(step)
	if err != nil {
		record.Error = err.Error()
	} else {
		f.facts = append(action.Fields{}, step.State.Observation...)
	}
	return record
}

// keepRelevant shows the chunks above keepAbove. If they do not all fit, the likeliest go first.
func (t *text) keepRelevant(room int) {
	t.shown, room = nil, room-markerRoom(t.where)
	for _, n := range t.likeliest() {
		if t.odds[n] <= keepAbove {
			break
		}
		if needs := weight(t.chunks[n].of(t.Body)) + markerRoom(t.where); needs <= room {
			t.shown, room = append(t.shown, t.chunks[n]), room-needs
		}
	}
	slices.SortFunc(t.shown, func(a, b span) int { return a.start - b.start })
}

// likeliest orders the chunks by their odds, and then the later first.
func (t *text) likeliest() []int {
	order := make([]int, len(t.chunks))
	for n := range order {
		order[n] = n
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(t.odds[b], t.odds[a]), b-a) })
	return order
}

func (t *text) shows(n int) bool {
	return slices.ContainsFunc(t.shown, func(s span) bool { return s.start <= t.chunks[n].start && t.chunks[n].end <= s.end })
}

func (t *text) record() trace.FilteredText {
	record := trace.FilteredText{Name: t.Name, Path: t.where, Bytes: len(t.Body), Chunks: len(t.chunks), Judged: []trace.Chunk{}}
	for n, chunk := range t.chunks {
		if p, judged := t.odds[n]; judged {
			record.Judged = append(record.Judged, trace.Chunk{Number: n + 1, Offset: chunk.start, Probability: p, Kept: t.shows(n)})
		}
	}
	return record
}
