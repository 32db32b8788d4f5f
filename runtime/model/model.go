// Package model is the System One wire: the questions that a decision model is
// asked, the answers that it gives, and the checks that an answer must pass.
package model

import (
	"context"

	"s1edge/runtime/action"
)

// A Model answers questions. The caller checks its answers, whatever it is.
type Model interface {
	// Name says what answers, for a run's header. It holds no secret.
	Name() string
	// Ask makes one decision. ctx carries the deadline for all of it.
	// Answers that come with an error can stop the robot, but never move it.
	Ask(ctx context.Context, request Request) (Reply, error)
}

// A Warmer is a Model with a connection that can be opened ahead of the first decision.
type Warmer interface {
	Warm(ctx context.Context)
}

// A Request is one step's state and questions.
type Request struct {
	State     State
	Questions Questions
	// Offers is what the questions were compiled from. It is never sent: it is
	// for a policy in this process, which has no use for prose.
	Offers action.Offers
	// Excerpts, in the relevance filter's request, are the chunks that the
	// questions quote, each under the name of its text. They are not sent either.
	Excerpts action.Fields
	Images   []Image
}

// An Image is a frame that the model is shown, under a name of letters, digits and underscores.
type Image struct {
	Name string
	JPEG []byte
}

// State is all that the model is told.
type State struct {
	Goal         string        `json:"goal"`
	Instructions string        `json:"instructions,omitempty"`
	Observation  action.Fields `json:"observation"`
	History      []string      `json:"history"`
}

// A Type is the form of a question and of its answer.
type Type string

// The types of question.
const (
	Choice Type = "choice" // one of several options
	Noul   Type = "noul"   // yes or no
	Score  Type = "score"  // a level on a scale
)

// Refusal is the type of an answer that the model declined to give. It fails its check.
const Refusal Type = "refusal"

// A Question must stand on its own: the model sees neither its ID nor the others.
type Question struct {
	ID           string
	Type         Type
	Instructions string
	// Criteria are in the order asked. A score's are named "0", "1" and so on.
	// A noul has none, or "true" and "false".
	Criteria []Criterion
}

// A Criterion is one option of a question.
type Criterion struct {
	Name        string
	Description string
}

// Questions is a JSON object by ID that keeps its order, because models lean
// toward what comes first.
type Questions []Question

// A Reply is the model's side of one decision.
type Reply struct {
	Model     string // the version that answered
	RequestID string
	Answers   Answers
	Usage     Usage
}

// Answers holds a reply's answers by their questions' IDs.
type Answers map[string]Answer

// An Answer is the reply to one question. A nil number was not given.
type Answer struct {
	Type          Type               `json:"type"`
	Choice        string             `json:"choice,omitempty"`
	Noul          *float64           `json:"noul,omitempty"`
	Score         *float64           `json:"score,omitempty"`
	Confidence    *float64           `json:"confidence,omitempty"`
	Probabilities map[string]float64 `json:"probabilities,omitempty"`
}

// Usage is what a decision cost, where the server says.
type Usage struct {
	InputTokens  int     `json:"input_tokens"`
	OutputTokens int     `json:"output_tokens"`
	Cost         float64 `json:"cost,omitempty"` // US dollars
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.InputTokens + other.InputTokens, u.OutputTokens + other.OutputTokens, u.Cost + other.Cost}
}
