package review

import (
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// unnamed stands for the one value of a computed list, in an action that was
// not picked. No question asks for it, so the trace has it only in prose.
var unnamed = action.Text("(the one on offer)")

// requestOf puts a decision's request together again. A trace holds the
// questions, and the offers are worked back from them.
func requestOf(actions action.Offers, decision *trace.Decision) model.Request {
	request := model.Request{State: decision.State, Questions: decision.Questions}
	next, _ := asked(decision, prompt.NextAction)
	for _, option := range next.Criteria {
		offer, isAction := actions.Find(option.Name)
		if !isAction {
			continue
		}
		offer.Params = slices.Clone(offer.Params)
		for i, param := range offer.Params {
			_, mayBeLeftOut := asked(decision, prompt.StatedID(offer, param))
			options := optionsOf(decision, offer, param)
			offer.Params[i].Options, offer.Params[i].Optional = options, mayBeLeftOut || len(options) == 0
		}
		request.Offers = append(request.Offers, offer)
	}
	return request
}

func asked(decision *trace.Decision, id string) (model.Question, bool) {
	at := slices.IndexFunc(decision.Questions, func(question model.Question) bool { return question.ID == id })
	if at < 0 {
		return model.Question{}, false
	}
	return decision.Questions[at], true
}

func optionsOf(decision *trace.Decision, offer action.Action, param action.Param) []action.Option {
	if param.Kind != action.KindFrom {
		return slices.DeleteFunc(slices.Clone(param.Options), func(option action.Option) bool {
			return slices.ContainsFunc(decision.Withheld, func(w action.Withheld) bool {
				return w.Action == offer.Name && w.Param == param.Name && w.Value == option.Value
			})
		})
	}
	picked := unnamed
	if decision.Action == offer.Name {
		picked = decision.Params.Get(param.Name)
	}
	question, isAsked := asked(decision, prompt.ParamID(offer, param))
	_, mayBeLeftOut := asked(decision, prompt.StatedID(offer, param))
	switch {
	case isAsked:
	case !picked.IsNull():
		return []action.Option{{Value: picked}}
	case mayBeLeftOut:
		return []action.Option{{Value: unnamed}}
	}
	var options []action.Option
	for _, criterion := range question.Criteria {
		value := action.Text(criterion.Name)
		if picked.String() == criterion.Name {
			value = picked // with its own type
		}
		options = append(options, action.Option{Value: value})
	}
	return options
}

// factsOf returns what the gate took for the facts: the observation less its long texts.
func factsOf(decision *trace.Decision) action.Fields {
	return slices.DeleteFunc(slices.Clone(decision.State.Observation), func(field action.Field) bool {
		return slices.Contains(decision.Texts, field.Name)
	})
}
