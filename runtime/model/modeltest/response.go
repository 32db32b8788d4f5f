package modeltest

import (
	"encoding/json"
	"maps"
	"net/http"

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

// to fills in the body of a [Reply], in which a score repeats its question's levels.
func (r Response) to(questions model.Questions) Response {
	if r.answers == nil {
		return r
	}
	type wireAnswer struct {
		model.Answer
		Legend map[string]string `json:"legend,omitempty"`
	}
	var answers map[string]wireAnswer
	if *r.answers != nil {
		answers = map[string]wireAnswer{}
	}
	for id, answer := range *r.answers {
		answers[id] = wireAnswer{answer, map[string]string{}}
	}
	for _, question := range questions {
		if answer, given := answers[question.ID]; given && question.Type == model.Score {
			for _, level := range question.Criteria {
				answer.Legend[level.Name] = level.Description
			}
		}
	}
	body, err := json.Marshal(struct {
		Model   string                `json:"model"`
		Answers map[string]wireAnswer `json:"answers"`
		Usage   model.Usage           `json:"usage"`
	}{"modeltest", answers, model.Usage{InputTokens: 100, OutputTokens: 10}})
	if err != nil {
		return Fail(http.StatusInternalServerError, "modeltest: "+err.Error())
	}
	r.body = string(body)
	return r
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
