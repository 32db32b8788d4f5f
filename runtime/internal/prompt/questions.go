// Package prompt compiles one step into a model's request, and reads the
// model's answers back into a pick.
package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// The IDs of the questions that are not about a parameter.
const (
	NextAction  = "next_action"
	GoalReached = "goal_reached"
)

// ParamID is the ID of the question that asks for a parameter's value.
func ParamID(offer action.Action, param action.Param) string { return offer.Name + "__" + param.Name }

// StatedID is the ID of the question that asks whether an optional parameter is wanted.
func StatedID(offer action.Action, param action.Param) string {
	return ParamID(offer, param) + "__stated"
}

// Trim cuts each list of values to what one question can hold.
func Trim(offers action.Offers, maxOptions int) (action.Offers, []trace.Cut) {
	var cuts []trace.Cut
	trimmed := offers
	for i, offer := range offers {
		for j, param := range offer.Params {
			if over := len(param.Options) - maxOptions; over > 0 {
				trimmed = slices.Clone(trimmed) // the offers are the environment's
				trimmed[i].Params = slices.Clone(trimmed[i].Params)
				trimmed[i].Params[j].Options = param.Options[:maxOptions]
				cuts = append(cuts, trace.Cut{Of: ParamID(offer, param), Dropped: over, Unit: "options"})
			}
		}
	}
	return trimmed, cuts
}

// Questions compiles the offers. Every parameter of every offer is asked at
// once, so that a step takes one round trip whichever action wins.
func Questions(offers action.Offers, mayFinish bool) model.Questions {
	// Models lean toward the first option, so that is the safe one.
	next := model.Question{
		ID: NextAction, Type: model.Choice,
		Instructions: "Given the goal, the observation and the history, what should be done next?",
		Criteria: []model.Criterion{{
			Name:        action.Escalate,
			Description: "Stop and ask a person, because something is wrong or unclear, or no other option leads to the goal.",
		}},
	}
	for _, offer := range offers {
		next.Criteria = append(next.Criteria, model.Criterion{Name: offer.Name, Description: describe(offer)})
	}
	questions := model.Questions{next}
	if mayFinish {
		questions[0].Criteria = append(questions[0].Criteria, model.Criterion{
			Name: action.Finish, Description: "End the task, because the observation shows that the goal has been reached.",
		})
		questions = append(questions, model.Question{
			ID: GoalReached, Type: model.Noul,
			Instructions: "Do the observation and the history show that the goal has been reached in full?",
		})
	}
	for _, offer := range offers {
		for _, param := range offer.Params {
			if len(param.Options) > 1 {
				questions = append(questions, valueQuestion(offer, param))
			}
			if mayBeLeftOut(param) {
				questions = append(questions, statedQuestion(offer, param))
			}
		}
	}
	return questions
}

// bound returns the value of a parameter that has only one left. A question
// about it would come back with probability 1, and carry no judgment.
func bound(param action.Param) (action.Option, bool) {
	switch {
	case len(param.Options) == 0:
		return action.Option{Value: param.Default}, true
	case len(param.Options) == 1 && (!param.Optional || param.Options[0].Value == param.Default):
		return param.Options[0], true
	}
	return action.Option{}, false
}

func mayBeLeftOut(param action.Param) bool {
	_, isBound := bound(param)
	return param.Optional && !isBound
}

func describe(offer action.Action) string {
	description := cmp.Or(offer.Description, offer.Name)
	for _, param := range offer.Params {
		if option, isBound := bound(param); isBound && !option.Value.IsNull() {
			description += fmt.Sprintf(" Here %s is %s.", param.Name, gloss(option))
		}
	}
	return description
}

func gloss(option action.Option) string {
	if option.Meaning == "" {
		return option.Value.String()
	}
	return fmt.Sprintf("%s (%s)", option.Value, option.Meaning)
}

// premise opens a question so that it stands without the others.
func premise(offer action.Action) string {
	if offer.Description == "" {
		return "If the next action is " + offer.Name
	}
	return fmt.Sprintf("If the next action is %s (%s)", offer.Name, strings.TrimSuffix(offer.Description, "."))
}

func valueQuestion(offer action.Action, param action.Param) model.Question {
	question := model.Question{ID: ParamID(offer, param), Type: model.Choice}
	asked := "what should %s be?"
	switch param.Kind {
	case action.KindFlag:
		question.Type, asked = model.Noul, "should %s be true?"
	case action.KindLevels:
		question.Type = model.Score
	}
	question.Instructions = cmp.Or(param.Instructions, premise(offer)+", "+fmt.Sprintf(asked, param.Name))
	if question.Type == model.Noul {
		return question
	}
	for i, option := range param.Options {
		description := cmp.Or(option.Meaning, option.Value.String())
		question.Criteria = append(question.Criteria, model.Criterion{Name: OptionName(param, i), Description: description})
	}
	return question
}

// OptionName is the name under which a parameter's option is asked and answered.
func OptionName(param action.Param, index int) string {
	if param.Kind == action.KindLevels {
		return strconv.Itoa(index)
	}
	return param.Options[index].Value.String()
}

func statedQuestion(offer action.Action, param action.Param) model.Question {
	wanted := "a particular " + param.Name
	if len(param.Options) == 1 {
		wanted = param.Name + " to be " + gloss(param.Options[0])
	}
	instructions := fmt.Sprintf("%s, does the goal or the observation call for %s?", premise(offer), wanted)
	if !param.Default.IsNull() {
		instructions += fmt.Sprintf(" If not, it is %s.", param.Default)
	}
	return model.Question{ID: StatedID(offer, param), Type: model.Noul, Instructions: instructions}
}

// Answer gives the named option of a question that probability, and the others
// equal shares of the rest. It is for what stands in for a model.
func Answer(question model.Question, name string, probability float64) model.Answer {
	answer := model.Answer{Type: question.Type}
	if question.Type == model.Noul {
		switch name {
		case "true":
			answer.Noul = &probability
		case "false":
			answer.Noul = new(1 - probability)
		}
		return answer
	}
	answer.Probabilities = map[string]float64{}
	for _, option := range question.Criteria {
		answer.Probabilities[option.Name] = (1 - probability) / float64(max(len(question.Criteria)-1, 1))
	}
	answer.Probabilities[name] = probability
	if question.Type == model.Choice {
		answer.Choice = name
		return answer
	}
	answer.Score = new(0.0)
	for level := range question.Criteria {
		*answer.Score += float64(level) * answer.Probabilities[strconv.Itoa(level)]
	}
	return answer
}
