package prompt

import (
	"math"

	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/model"
)

// Pick reads the answers to a request. One bad answer spoils the whole reply,
// even if the chosen action does not need it: a server that gets one question
// wrong cannot be trusted on the rest.
func Pick(request model.Request, answers model.Answers) (gate.Pick, error) {
	reader := reader{picks: make(map[string]model.Pick, len(request.Questions))}
	var options []model.Criterion // of the next action
	for _, question := range request.Questions {
		if question.ID == NextAction {
			options = question.Criteria
		}
		pick, err := question.Check(answers)
		if err != nil {
			return gate.Pick{}, err
		}
		reader.picks[question.ID] = pick
	}
	call := action.Call{Action: reader.judge(NextAction)}
	if next := answers[NextAction]; next.Confidence != nil {
		reader.judgments = append(reader.judgments, gate.Judgment{Of: "confidence", Probability: confidence(next, options)})
	}
	if call.Action == action.Finish {
		// What counts is the probability of yes, whichever side is likelier.
		reader.judgments = append(reader.judgments, gate.Judgment{Of: GoalReached, Probability: *answers[GoalReached].Noul})
	}
	offer, _ := request.Offers.Find(call.Action)
	for _, param := range offer.Params {
		if value := reader.value(offer, param); !value.IsNull() {
			call.Params = append(call.Params, action.Field{Name: param.Name, Value: value})
		}
	}
	return gate.Pick{Call: call, Judgments: reader.judgments}, nil
}

// A reader notes a judgment for each answer that it uses.
type reader struct {
	picks     map[string]model.Pick
	judgments []gate.Judgment
}

func (r *reader) judge(id string) string {
	r.judgments = append(r.judgments, gate.Judgment{Of: id, Probability: r.picks[id].Probability})
	return r.picks[id].Name
}

func (r *reader) value(offer action.Action, param action.Param) action.Value {
	if option, isBound := bound(param); isBound {
		return option.Value
	}
	if param.Optional && r.judge(StatedID(offer, param)) == "false" {
		return param.Default
	}
	if len(param.Options) == 1 {
		return param.Options[0].Value
	}
	name := r.judge(ParamID(offer, param))
	for i, option := range param.Options {
		if OptionName(param, i) == name {
			return option.Value
		}
	}
	return action.Value{} // no offer allows it, so the gate refuses
}

// rounding is how far a number that is given to two decimals may be off.
const rounding = 0.0051

// confidence returns a checked choice's confidence on Jev's scale, which the
// thresholds are meant for. Ollama and Laya report 1 − H/ln n, which is far
// lower, and says nothing that the probabilities do not. Any other figure may
// hold a doubt of the server's own, so it stands.
func confidence(answer model.Answer, options []model.Criterion) float64 {
	var top, entropy float64
	for _, option := range options {
		if p := answer.Probabilities[option.Name]; p > 0 {
			top, entropy = max(top, p), entropy-p*math.Log(p)
		}
	}
	reported, n := *answer.Confidence, float64(len(options))
	jevs := max(0, (n*top-1)/(n-1))
	isEntropy := math.Abs(reported-(1-entropy/math.Log(n))) <= rounding
	// The two measures can meet, and Jev rounds both its figure and the probability behind it.
	mayBeJevs := reported == math.Round(reported*100)/100 && math.Abs(reported-jevs) <= rounding*(1+n/(n-1))
	if !isEntropy || mayBeJevs {
		return reported
	}
	return math.Round(jevs*1e12) / 1e12 // or 0.95 of two options would fall short of 0.9
}
