package modeltest

import (
	"strconv"

	"s1edge/runtime/model"
)

// Answers answers every question. picks maps a question's ID to an option's
// name: "true" or "false" for a noul, "0", "1" and so on for a score. A question
// that it does not name gets its first option, and a noul without any, "true".
//
// Each pick has the given probability, and the other options share the rest.
// The confidence is that same probability, so that it is also the weakest
// judgment. A pick that was not offered makes an answer that fails its check.
func Answers(questions model.Questions, picks map[string]string, probability float64) model.Answers {
	answers := make(model.Answers, len(questions))
	for _, question := range questions {
		pick, named := picks[question.ID]
		if !named {
			pick = "true"
			if len(question.Criteria) > 0 {
				pick = question.Criteria[0].Name
			}
		}
		answers[question.ID] = answer(question, pick, probability)
	}
	return answers
}

func answer(question model.Question, pick string, probability float64) model.Answer {
	answer := model.Answer{Type: question.Type}
	if question.Type == model.Noul {
		switch pick {
		case "true":
			answer.Noul = &probability
		case "false":
			answer.Noul = new(1 - probability)
		}
		return answer
	}

	answer.Confidence = &probability
	answer.Probabilities = map[string]float64{}
	for _, option := range question.Criteria {
		answer.Probabilities[option.Name] = (1 - probability) / float64(len(question.Criteria)-1)
	}
	answer.Probabilities[pick] = probability

	if question.Type == model.Choice {
		answer.Choice = pick
		return answer
	}
	answer.Score = new(0.0)
	for level := range question.Criteria {
		*answer.Score += float64(level) * answer.Probabilities[strconv.Itoa(level)]
	}
	return answer
}
