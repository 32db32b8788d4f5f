package checkup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
)

// State finds out whether a server passes a state of so many tokens to its model
// whole. Some cut it without a word, and the model then decides on facts that it
// has not seen. The state doubles until it fills the budget. A cut shows when
// the server's count of tokens falls behind, or when the model can no longer
// repeat a word from each end.
func State(ctx context.Context, m model.Model, budget int, deadline time.Duration) Finding {
	const subject, smallest = "state", 100
	sizes := []int{budget}
	for size := budget / 2; size >= smallest; size /= 2 {
		sizes = append(sizes, size)
	}
	sizes = append(sizes, 0)
	slices.Reverse(sizes)

	var bare, last sample
	var rate float64 // tokens counted for each line of filling
	for round, size := range sizes {
		lower := fmt.Sprintf("set model.state_tokens to %d", max(last.size, smallest))
		this, err := trySize(ctx, m, size, round, deadline)
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return Warn(subject, fmt.Sprintf("a state of %d tokens missed the deadline, so no longer one was tried; %s, or raise model.deadline or --deadline", size, lower))
		case err != nil:
			return Warn(subject, fmt.Sprintf("a state of %d tokens would stop the robot: %v; or %s", size, err, lower))
		case round == 0:
			bare = this
		case rate > 0 && this.rateSince(last) < 0.9*rate:
			return Of(subject, "", fmt.Errorf("the server cuts a state of %d tokens and does not say so: its count of tokens stops rising; %s, or give the model a larger context", size, lower))
		case bare.recalled && !this.recalled && this.tokens <= last.tokens:
			return Of(subject, "", fmt.Errorf("the model loses an end of a state of %d tokens, as if the server cuts it and does not say so; %s, or give the model a larger context", size, lower))
		case bare.recalled && !this.recalled:
			return Warn(subject, fmt.Sprintf("the model loses an end of a state of %d tokens, though the server counts all of it, and so may cut it later; %s", size, lower))
		case round == 1:
			rate = this.rateSince(bare)
		}
		last = this
	}
	if rate <= 0 && !bare.recalled {
		return Warn(subject, "whether the server cuts a long state cannot be told, since it counts no tokens and the model cannot repeat a word; keep model.state_tokens below the model's context")
	}
	return Of(subject, fmt.Sprintf("a state of %d tokens shows no sign of being cut", budget), nil)
}

// A sample is what became of a state of one size.
type sample struct {
	size     int  // in tokens, as a run estimates them
	lines    int  // of filling
	tokens   int  // by the server's count
	recalled bool // the model repeated both words
}

func (s sample) rateSince(earlier sample) float64 {
	return float64(s.tokens-earlier.tokens) / float64(s.lines-earlier.lines)
}

// The first round's words are not the first options, which a model that guesses would pick.
var (
	colours = []string{"red", "blue", "green", "black"}
	animals = []string{"cat", "dog", "horse", "fish"}
)

// trySize changes the words each round, so that neither a cache nor a habit of the model's can pass.
func trySize(ctx context.Context, m model.Model, size, round int, deadline time.Duration) (sample, error) {
	const filling = "An earlier step went as planned."
	colour, animal := colours[(round+2)%len(colours)], animals[(round+3)%len(animals)]
	state := model.State{Goal: "Find the " + colour + " box.", History: []string{"The last step found a " + animal + "."}}
	lines := max(0, size*prompt.BytesPerToken-len(state.AppendJSON(nil))) / len(`"`+filling+`",`)
	state.History = append(slices.Repeat([]string{filling}, lines), state.History...)
	questions := model.Questions{choice("colour", "What colour is the box?", colours), choice("animal", "Which animal was found?", animals)}

	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	reply, err := m.Ask(ctx, model.Request{State: state, Questions: questions})
	recalled := reply.Answers["colour"].Choice == colour && reply.Answers["animal"].Choice == animal
	return sample{size, lines, reply.Usage.InputTokens, recalled}, err
}

func choice(id, instructions string, options []string) model.Question {
	question := model.Question{ID: id, Type: model.Choice, Instructions: instructions}
	for _, option := range options {
		question.Criteria = append(question.Criteria, model.Criterion{Name: option, Description: option})
	}
	return question
}
