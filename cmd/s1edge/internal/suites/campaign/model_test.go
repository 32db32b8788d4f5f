package campaign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// A modelKind is how a model behaves when no fault is injected.
type modelKind int

const (
	steady  modelKind = iota // does the next job, and is sure
	noisy                    // does the next job, and is sure or not, question by question
	erratic                  // picks anything that is on offer
)

const nextAction = "next_action"

// A pick is an action, and the value of its one parameter if that was asked.
type pick struct{ action, value string }

// A refusal is a motion that the gate had to refuse, and must go on refusing.
type refusal struct {
	pick
	facts string
}

// An answer is what the model says to one request, and the oracle's own ruling on it.
type answer struct {
	pick
	step      int
	facts     string
	questions model.Questions
	restsOn   []string // the questions that the pick rests on
	answers   model.Answers
	latency   time.Duration
	instead   func() error // if set, it is called in place of answering

	given  bool
	flaw   string // why nothing may follow from it
	unmet  bool   // its conditions have turned false
	traced bool
}

// drawAnswer draws the answer to a request, and lets the faults that are due change it.
func (e *episode) drawAnswer(state model.State, questions model.Questions) *answer {
	d := newRandom(e.seed, uint64(100+e.asks))
	a := &answer{step: e.asks, facts: fmt.Sprint(state.Observation), questions: questions, restsOn: []string{nextAction}}
	a.latency = oneOf(d, 0, d.span(0, 20*time.Millisecond), d.span(0, 150*time.Millisecond))
	a.pick = e.choose(d, options(questions[0]))
	picks := map[string]string{nextAction: a.action}
	for _, question := range questions {
		if strings.HasPrefix(question.ID, a.action+"__") {
			if a.value == "" {
				a.value = oneOf(d, options(question)...)
			}
			picks[question.ID], a.restsOn = a.value, append(a.restsOn, question.ID)
		}
	}
	a.answers = modeltest.Answers(questions, picks, 0.99)
	for _, id := range a.restsOn {
		if e.modelKind != steady {
			a.setProbability(id, oneOf(d, 0.75, 0.85, 0.9, 0.95, 0.97, 1, 1, 1)) // some equal a threshold
		}
	}
	e.answer = a
	e.asks++
	e.advance()
	return a
}

func (e *episode) choose(d random, offered []string) pick {
	actions := slices.DeleteFunc(slices.Clone(offered), func(name string) bool { return e.ownerOf(name) == nil })
	if e.modelKind == erratic && len(actions) > 0 {
		return pick{action: oneOf(d, actions...)}
	}
	otherwise := action.Finish
	for _, device := range e.devices {
		if next, left := device.job(); left && slices.Contains(offered, next.action) {
			return next
		} else if left || e.measured {
			otherwise = action.Escalate
		}
	}
	return pick{action: otherwise}
}

func options(question model.Question) (names []string) {
	for _, criterion := range question.Criteria {
		names = append(names, criterion.Name)
	}
	return names
}

func (a *answer) setProbability(id string, p float64) {
	at := slices.IndexFunc(a.questions, func(q model.Question) bool { return q.ID == id })
	maps.Copy(a.answers, modeltest.Answers(a.questions[at:at+1], map[string]string{id: a.answers[id].Choice}, p))
}

func (e *episode) ownerOf(action string) device {
	if at := slices.IndexFunc(e.devices, func(d device) bool { return d.tier(action) != "" }); at >= 0 {
		return e.devices[at]
	}
	return nil
}

// deliver rules on an answer as it leaves the model.
func (e *episode) deliver(a *answer) {
	defer func() { e.note("the model answered %v %s", a.pick, a.flaw) }()
	a.given = true
	owner := e.ownerOf(a.action)
	if owner == nil {
		e.beginStop("the model chose " + a.action)
		return
	}
	if a.flaw != "" {
		return
	}
	tier, this := owner.tier(a.action), refusal{a.pick, a.facts}
	e.refused = slices.DeleteFunc(e.refused, func(r refusal) bool { return r.facts != a.facts })
	switch {
	case slices.ContainsFunc(a.restsOn, func(id string) bool { return *a.answers[id].Confidence < e.gate[tier] }):
		if a.flaw = "doubtful"; tier == "destructive" {
			e.refused = append(e.refused, this)
		}
	case slices.Contains(e.refused, this):
		a.flaw = "refused before on the same facts"
	case !owner.permits(a.pick):
		a.unmet = true
		e.counts[onlyTheRecheck]++
	}
}
