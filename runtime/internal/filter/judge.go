package filter

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// A request may take 64,000 tokens. These leave a margin, at three bytes to a token.
const (
	chunkBytes  = 150_000
	stateTokens = 8000
)

// judge asks about every chunk in one request. The question is whether a chunk
// holds anything of use, and not whether it is mostly noise: one line is enough.
func (f *Filter) judge(step Step) (*trace.Filtering, error) {
	record := &trace.Filtering{}
	state, _, err := prompt.Fit(f.stateFor(step), prompt.History{}, stateTokens)
	if err != nil {
		return record, err
	}
	state.History = []string{"The last action: " + cmp.Or(f.lastAction, "none so far")}
	request := model.Request{State: state, Offers: step.Offers}
	var takers []func(p float64)
	for _, t := range f.texts {
		for _, n := range t.toJudge(action.MaxQuestions/len(f.texts), chunkBytes/len(f.texts)) {
			chunk := t.chunks[n].of(t.Body)
			request.Questions = append(request.Questions, model.Question{
				ID: fmt.Sprintf("%s__chunk_%d", t.Name, n+1), Type: model.Noul,
				Instructions: fmt.Sprintf("Given the goal and the last action, does this part of %s hold anything that is needed "+
					"to choose the next action? One line is enough.\n\n%s", t.Name, chunk),
			})
			request.Excerpts = append(request.Excerpts, action.Field{Name: t.Name, Value: action.Text(chunk)})
			takers = append(takers, func(p float64) { t.odds[n] = p })
		}
		t.odds = map[int]float64{}
	}
	began := time.Now()
	reply, err := f.Ask(request)
	record.LatencyMS, record.Usage = trace.Milliseconds(time.Since(began)), reply.Usage
	for _, question := range request.Questions {
		if err == nil {
			_, err = question.Check(reply.Answers)
		}
	}
	if err != nil {
		return record, err
	}
	for i, take := range takers {
		take(*reply.Answers[request.Questions[i].ID].Noul)
	}
	return record, nil
}

// stateFor adds what the guards ask, since they see only what is kept.
func (f *Filter) stateFor(step Step) model.State {
	state := step.State
	for _, guard := range step.Guards {
		state.Instructions = strings.TrimSpace(state.Instructions + "\nWhatever bears on this question is needed too: " + guard.Instructions)
	}
	return state
}

// toJudge returns the chunks that fit in a request, in order. Of a text that is
// too long it takes three from the end for each from the start, since a log's
// news is at its end.
func (t *text) toJudge(most, room int) []int {
	head, tail := 0, len(t.chunks)
	for taken := 0; taken < most && head < tail; taken++ {
		fromHead, next := taken%4 == 3, tail-1
		if fromHead {
			next = head
		}
		if room -= weight(t.chunks[next].of(t.Body)); room < 0 && taken > 0 {
			break
		} else if fromHead {
			head++
		} else {
			tail--
		}
	}
	var numbers []int
	for n := range t.chunks {
		if n < head || n >= tail {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
