package modeltest

import (
	"encoding/json"
	"maps"
	"net/http"

	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
)

// A Response is what the server does with a request. Make one with [Reply],
// [Fail], [Raw] or [Hang].
type Response struct {
	status  int
	header  http.Header
	body    string
	answers *model.Answers // in place of a body
	hang    bool
}

// Reply is a 200 with these answers, from the model "modeltest".
func Reply(answers model.Answers) Response {
	return Response{status: http.StatusOK, answers: &answers}
}

// to fills in the body of a [Reply].
func (r Response) to(request Request, dialect string) Response {
	if r.answers == nil {
		return r
	}
	usage, encode := model.Usage{InputTokens: 100, OutputTokens: 10}, systemOneReply
	if dialect != "" {
		usage.InputTokens = request.textBytes/4 + 256*len(request.Images)
	}
	if dialect == "openai" {
		encode = openAIReply
	}
	body, err := encode(request.Questions, *r.answers, usage)
	if err != nil {
		return Fail(http.StatusInternalServerError, "modeltest: "+err.Error())
	}
	r.body = string(body)
	return r
}

// systemOneReply has each score repeat its question's levels.
func systemOneReply(questions model.Questions, given model.Answers, usage model.Usage) ([]byte, error) {
	type wireAnswer struct {
		model.Answer
		Legend map[string]string `json:"legend,omitempty"`
	}
	var answers map[string]wireAnswer
	if given != nil {
		answers = map[string]wireAnswer{}
	}
	for id, answer := range given {
		answers[id] = wireAnswer{answer, map[string]string{}}
	}
	for _, question := range questions {
		if answer, found := answers[question.ID]; found && question.Type == model.Score {
			for _, level := range question.Criteria {
				answer.Legend[level.Name] = level.Description
			}
		}
	}
	return json.Marshal(struct {
		Model   string                `json:"model"`
		Answers map[string]wireAnswer `json:"answers"`
		Usage   model.Usage           `json:"usage"`
	}{"modeltest", answers, usage})
}

// Fail is an HTTP error with a message.
func Fail(status int, message string) Response {
	body, _ := json.Marshal(map[string]string{"detail": message}) // strings always encode
	return Raw(status, string(body))
}

// Raw is any status with any body.
func Raw(status int, body string) Response { return Response{status: status, body: body} }

// Hang sends nothing until the client goes away or the test ends.
func Hang() Response { return Response{hang: true} }

// WithHeader returns r with a header set.
func (r Response) WithHeader(name, value string) Response {
	header := http.Header{}
	maps.Copy(header, r.header)
	header.Set(name, value)
	r.header = header
	return r
}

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
		answer := prompt.Answer(question, pick, probability)
		if question.Type != model.Noul {
			answer.Confidence = &probability
		}
		answers[question.ID] = answer
	}
	return answers
}
