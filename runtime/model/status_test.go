package model_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"s1edge/runtime/model"
)

// Every body in this file is synthetic.

func TestStatusErrorFindsTheReason(t *testing.T) {
	for body, want := range map[string]string{
		`{"detail":"No such level"}`:                         "No such level",
		`{"detail":{"error_type":"usage","message":"Nope"}}`: "Nope",
		`{"detail":{"error_type":"quota_gone"}}`:             "quota_gone",
		`{"error":{"message":"Nope","code":400}}`:            "Nope",
		`{"error":"Nope"}`:                                   "Nope",
		`{"message":"Nope"}`:                                 "Nope",
		`[error] Nope`:                                       "[error] Nope",
		`{"detail":[{"loc":["body",2],"msg":"Too short","input":{"state":"PRIVATE"}},"And more"]}`: "body.2: Too short, And more",
		`{"detail":{"state":"PRIVATE"}}`:                              "",
		`{"state":"PRIVATE`:                                           "",
		"<!DOCTYPE html>\n<TITLE>\n Access denied </TITLE><p>PRIVATE": `a web page titled "Access denied"`,
		"<h1>PRIVATE</h1>":                                            "a web page",
		"no\r\nhealthy\tupstream":                                     "no healthy upstream",
		`{"detail":"\u001b[2Jx"}`:                                     "[2Jx",
		"":                                                            "",
		strings.Repeat("é", 5000):                                     strings.Repeat("é", 199) + "…",
	} {
		err := model.NewStatusError(400, []byte(body))
		if err.Message != want {
			t.Errorf("%.80s: got %q, want %q", body, err.Message, want)
		}
		wantOneShortLine(t, err.Error())
	}
}

func TestStatusErrorSaysWhatToDo(t *testing.T) {
	for _, test := range []struct {
		status     int
		body, want string
		passing    bool
	}{
		{307, ``, "redirects are not followed", false},
		{400, `{"detail":"Unknown model: big"}`, "set model.name or --model", false},
		{404, `{"error":"model 'big' not found"}`, "set model.name or --model", false},
		{400, `{"detail":{"error_type":"max_tokens_reached"}}`, "too large", false},
		{401, ``, "key is missing or was refused", false},
		{402, ``, "no credit", false},
		{403, `{"detail":"Who are you?"}`, "key is missing or was refused", false},
		{403, `<html></html>`, "firewall", false},
		{404, `404 page not found`, "model.url", false},
		{408, ``, "try again", true},
		{413, ``, "too large", false},
		{422, `{"detail":"Too many levels"}`, "limits on questions", false},
		{429, ``, "rate limit", true},
		{500, ``, "try again", true},
		{529, `{"id":"r-7","error":"Swamped."}`, "HTTP 529: Swamped (request r-7); the server is busy", true},
	} {
		err := model.NewStatusError(test.status, []byte(test.body))
		wantError(t, err, test.want)
		if err.Passing() != test.passing {
			t.Errorf("%v: Passing is %t", err, err.Passing())
		}
	}
}

func wantOneShortLine(t *testing.T, text string) {
	t.Helper()
	if utf8.RuneCountInString(text) > 800 || strings.ContainsFunc(text, unicode.IsControl) {
		t.Errorf("not one short line: %q", text)
	}
}
