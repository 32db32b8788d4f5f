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
	status int
	header http.Header
	body   string
	hang   bool
}

// Reply is a 200 with these answers, from the model "modeltest".
func Reply(answers model.Answers) Response {
	body, err := json.Marshal(struct {
		Model   string        `json:"model"`
		Answers model.Answers `json:"answers"`
		Usage   model.Usage   `json:"usage"`
	}{"modeltest", answers, model.Usage{InputTokens: 100, OutputTokens: 10}})
	if err != nil {
		return Fail(http.StatusInternalServerError, "modeltest: "+err.Error())
	}
	return Raw(http.StatusOK, string(body))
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
