package mqttmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"s1edge/runtime/broker"
)

const (
	// MaxPayload is the most bytes that a request or a reply may have.
	MaxPayload = broker.MaxPayload
	// LongestDeadline bounds how long one request can occupy a bridge.
	LongestDeadline = 5 * time.Minute
	// DefaultModel is the name in a request's body that leaves the choice to the bridge.
	DefaultModel = "default"
)

// A Request is the payload on a robot's model/request topic.
type Request struct {
	ID string `json:"id"`
	// DeadlineMS is the time left, since a robot and a bridge share no clock.
	DeadlineMS *int64          `json:"deadline_ms"`
	Body       json.RawMessage `json:"request"` // as for HTTP
	// Load asks the bridge to send a Reply with only the ID at once, ahead of the answer.
	Load bool `json:"load,omitempty"`
	// Images are in no server's dialect: the bridge knows its own.
	Images []Image `json:"images,omitempty"`
}

// An Image is a model.Image on the wire.
type Image struct {
	Name string `json:"name"`
	JPEG []byte `json:"jpeg"` // as base64
}

// A Reply is the payload on a robot's model/reply topic. An answer has a Body or an Error.
type Reply struct {
	ID    string          `json:"id"`
	Body  json.RawMessage `json:"response,omitempty"` // as from HTTP
	Error *BridgeError    `json:"error,omitempty"`
	// Images is how many the bridge passed on. An older bridge drops them, and leaves this out.
	Images int `json:"images,omitempty"`
}

// A BridgeError is a bridge's own refusal, or its model server's.
type BridgeError struct {
	Status  int    `json:"status"` // as in HTTP
	Message string `json:"message"`
}

// Error keeps the bridge's words short, and safe to print on a terminal.
func (e *BridgeError) Error() string {
	words := strings.FieldsFunc(e.Message, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("the bridge answers %d: %.600s", e.Status, cmp.Or(strings.Join(words, " "), "no reason given; see its log"))
}
