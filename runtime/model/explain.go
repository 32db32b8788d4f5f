package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"s1edge/runtime/jsonlimit"
)

// maxQuoted is the most characters of a server's words that are repeated.
const maxQuoted = 200

// webPage begins the explanation of a body that came from something other than
// a model server: a firewall, a proxy or a captive portal.
const webPage = "a web page"

var pageTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)

// explain returns the reason that an error body gives, or "".
func explain(body []byte) string {
	body = bytes.TrimSpace(body)
	switch {
	case len(body) == 0:
		return ""
	case body[0] == '<':
		if title := pageTitle.FindSubmatch(body); title != nil {
			return oneLine(webPage + ` titled "` + oneLine(string(title[1])) + `"`)
		}
		return webPage
	case body[0] == '{' || body[0] == '[' && json.Valid(body):
		if err := jsonlimit.Check(body); err != nil {
			return "its JSON is " + err.Error()
		}
		return oneLine(reason(body))
	default:
		return oneLine(string(body))
	}
}

// reason reads only the fields that hold an explanation, because the others
// may echo the whole request.
func reason(body []byte) string {
	top := decodeLenient[struct{ Error, Detail json.RawMessage }](body)
	return cmp.Or(describe(top.Error), describe(top.Detail), describe(body))
}

// describe reads a string, a problem, or an array of either.
func describe(value json.RawMessage) string {
	items := decodeLenient[[]json.RawMessage](value)
	if items == nil {
		items = []json.RawMessage{value}
	}
	var reasons []string
	for _, item := range items {
		if text := cmp.Or(decodeLenient[string](item), decodeLenient[problem](item).String()); text != "" {
			reasons = append(reasons, text)
		}
	}
	return strings.Join(reasons, ", ")
}

// A problem is the union of the error objects that servers send.
type problem struct {
	Message   string            `json:"message"`
	Msg       string            `json:"msg"`
	ErrorType string            `json:"error_type"`
	Type      string            `json:"type"`
	Location  []json.RawMessage `json:"loc"` // names and indexes into the request
}

func (p problem) String() string {
	text := cmp.Or(p.Message, p.Msg, p.ErrorType, p.Type)
	if len(p.Location) == 0 {
		return text
	}
	path := make([]string, len(p.Location))
	for i, step := range p.Location {
		path[i] = cmp.Or(decodeLenient[string](step), string(step))
	}
	return strings.Join(path, ".") + ": " + text
}

// oneLine makes a server's words short, and safe to print on a terminal.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoted {
		return string(line[:maxQuoted-1]) + "…"
	}
	return string(line)
}
