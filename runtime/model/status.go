package model

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// A StatusError is a response other than 200.
type StatusError struct {
	Status    int
	Message   string // the server's reason, on one short line; may be empty
	RequestID string // may be empty
}

// NewStatusError finds the server's reason in the body of an error response.
func NewStatusError(status int, body []byte) *StatusError {
	return &StatusError{
		Status:    status,
		Message:   explain(body),
		RequestID: oneLine(decodeLenient[struct{ ID string }](body).ID),
	}
}

// Error gives the status, the server's reason and what to do.
func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status)))
	if e.Message != "" {
		text += ": " + strings.TrimSuffix(oneLine(e.Message), ".")
	}
	if e.RequestID != "" {
		text += " (request " + oneLine(e.RequestID) + ")"
	}
	return text + "; " + e.advice()
}

// Passing reports whether the same request may succeed later.
func (e *StatusError) Passing() bool {
	return e.Status == http.StatusRequestTimeout || e.Status == http.StatusTooManyRequests || e.Status >= 500
}

// RefusedKey reports whether the key was wrong or missing.
func (e *StatusError) RefusedKey() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden && !strings.HasPrefix(e.Message, webPage)
}

const checkURL = "check that model.url or --model-url is a System One endpoint"

// No status means these two, and each server has its own words for them.
var (
	unknownModel = regexp.MustCompile(`(?i)(unknown|invalid|unsupported|not a valid|no such)[ _]model|model\b.*(not[ _]found|does not exist)`)
	tooLarge     = regexp.MustCompile(`(?i)max_tokens|max_len|context (length|size|window)|too (long|large)`)
)

func (e *StatusError) advice() string {
	switch {
	case e.RefusedKey():
		return "the key is missing or was refused: check that it is whole, current and made for this service"
	case e.Status == http.StatusForbidden:
		return "a firewall blocked the request: check any proxy, and reword text in the robot file that looks like a shell command"
	case e.Status == http.StatusPaymentRequired:
		return "the account has no credit: add some"
	case e.Status == http.StatusTooManyRequests:
		return "the rate limit is reached: wait, or raise the account's limit"
	case e.Status == http.StatusNotImplemented:
		return "the server cannot do this: check its model and options (for images, llama.cpp needs --mmproj)"
	case e.Passing():
		return "the server is busy or failing: try again later"
	case unknownModel.MatchString(e.Message):
		return "set model.name or --model to a model that this server has"
	case e.Status == http.StatusRequestEntityTooLarge || tooLarge.MatchString(e.Message):
		return "the request is too large for this model: shorten the instructions, facts and descriptions"
	case e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity:
		return "the server does not take this request: check its limits on questions and options"
	case e.Status/100 == 3:
		return "redirects are not followed: set model.url or --model-url to the final address"
	default:
		return checkURL
	}
}
