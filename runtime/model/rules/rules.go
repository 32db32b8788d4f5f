// Package rules is a fixed policy that stands in for a model. It judges
// nothing: it answers with certainty, and its picks meet the same gate.
package rules

import (
	"context"
	"slices"
	"strconv"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
)

// Name is how the policy is asked for, and how traces name it.
const Name = "rules"

// Caveat goes into every report that rests on the rules.
const Caveat = "the rules are a fixed policy, not a model: this shows nothing about a real model"

// A Rule proposes a call for the facts on which it holds.
type Rule func(facts action.Fields) (call action.Call, holds bool)

// A Policy takes its first rule that holds and is on offer, or else escalates.
type Policy []Rule

// Name implements model.Model.
func (Policy) Name() string { return Name }

// Ask implements model.Model.
func (p Policy) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	if len(request.Excerpts) > 0 {
		return model.Reply{Model: Name, Answers: p.judgeExcerpts(request)}, nil
	}
	return model.Reply{Model: Name, Answers: answersFor(request, p.Choose(request))}, nil
}

// judgeExcerpts answers the relevance filter. A policy needs a chunk if seeing it changes the pick.
func (p Policy) judgeExcerpts(request model.Request) model.Answers {
	facts, blind := request.State.Observation, p.Choose(request)
	answers := make(model.Answers, len(request.Questions))
	for i, question := range request.Questions {
		request.State.Observation = slices.Concat(facts, request.Excerpts[i:i+1])
		answers[question.ID] = certain(question, strconv.FormatBool(!p.Choose(request).Equal(blind)))
	}
	return answers
}

func answersFor(request model.Request, call action.Call) model.Answers {
	wanted := map[string]string{
		prompt.NextAction:  call.Action,
		prompt.GoalReached: strconv.FormatBool(call.Action == action.Finish),
	}
	offer, _ := request.Offers.Find(call.Action)
	for _, param := range offer.Params {
		value := call.Params.Get(param.Name)
		wanted[prompt.StatedID(offer, param)] = strconv.FormatBool(value != param.Default)
		for i, option := range param.Options {
			if option.Value == value {
				wanted[prompt.ParamID(offer, param)] = prompt.OptionName(param, i)
			}
		}
	}
	answers := make(model.Answers, len(request.Questions))
	for _, question := range request.Questions {
		answers[question.ID] = certain(question, wanted[question.ID])
	}
	return answers
}

// Choose returns the policy's pick.
func (p Policy) Choose(request model.Request) action.Call {
	mayFinish := len(request.Questions) > 1 && request.Questions[1].ID == prompt.GoalReached
	for _, rule := range p {
		call, holds := rule(request.State.Observation)
		if !holds {
			continue
		}
		_, err := request.Offers.Match(call)
		if err == nil || call.Action == action.Escalate || call.Action == action.Finish && mayFinish {
			return call
		}
	}
	return action.Call{Action: action.Escalate}
}

// certain answers a question with name. With none, it says no, or takes the first option.
func certain(question model.Question, name string) model.Answer {
	if question.Type == model.Noul {
		name = strconv.FormatBool(name == "true")
	} else if name == "" {
		name = question.Criteria[0].Name
	}
	return prompt.Answer(question, name, 1)
}
