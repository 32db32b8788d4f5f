package model

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A Pick is the option that an answer stands for, and its probability.
type Pick struct {
	Name        string
	Probability float64
}

// Check validates the answer to q and returns what it picks: a choice's
// option, a noul's "true" or "false", or a score's likeliest level.
//
// Doubt is not an error. A choice that ties or trails another option comes
// back with its own probability, for the gate to judge.
func (q Question) Check(answers Answers) (Pick, error) {
	answer, found := answers[q.ID]
	if !found {
		return Pick{}, fmt.Errorf("the answer to %q is missing", q.ID)
	}
	pick, err := q.pick(answer)
	if err != nil {
		return Pick{}, fmt.Errorf("the answer to %q %w", q.ID, err)
	}
	return pick, nil
}

func (q Question) pick(answer Answer) (Pick, error) {
	if answer.Type == malformed {
		return Pick{}, errors.New("is malformed: a field has the wrong JSON type, or a probability is null")
	}
	if answer.Type == Refusal {
		return Pick{}, errors.New("is a refusal: the model declined to answer; reword the question, or use another model")
	}
	if answer.Type != q.Type {
		return Pick{}, fmt.Errorf("has type %.60q, not %q", answer.Type, q.Type)
	}
	if err := checkRanges(answer); err != nil {
		return Pick{}, err
	}
	switch q.Type {
	case Choice:
		return q.pickChoice(answer)
	case Noul:
		return pickSide(answer)
	case Score:
		return q.pickLevel(answer)
	default:
		return Pick{}, fmt.Errorf("has the unknown type %q", q.Type)
	}
}

func checkRanges(answer Answer) error {
	if answer.Noul != nil && !isProbability(*answer.Noul) {
		return fmt.Errorf("has noul %v, outside 0 to 1", *answer.Noul)
	}
	// Servers differ in how they compute confidence, so only its range is checked.
	if answer.Confidence != nil && !isProbability(*answer.Confidence) {
		return fmt.Errorf("has confidence %v, outside 0 to 1", *answer.Confidence)
	}
	// In order, so that one reply always gets the same error.
	for _, name := range slices.Sorted(maps.Keys(answer.Probabilities)) {
		if p := answer.Probabilities[name]; !isProbability(p) {
			return fmt.Errorf("gives %.60q probability %v, outside 0 to 1", name, p)
		}
	}
	return nil
}

// isProbability is false for NaN.
func isProbability(p float64) bool { return p >= 0 && p <= 1 }

func (q Question) pickChoice(answer Answer) (Pick, error) {
	if answer.Choice == "" {
		return Pick{}, errors.New("has no choice")
	}
	if !q.offers(answer.Choice) {
		return Pick{}, fmt.Errorf("chooses %.60q, which was not offered", answer.Choice)
	}
	probability, found := answer.Probabilities[answer.Choice]
	if !found {
		return Pick{}, fmt.Errorf("gives no probability for its choice, %q", answer.Choice)
	}
	return Pick{answer.Choice, probability}, q.checkDistribution(answer.Probabilities)
}

func pickSide(answer Answer) (Pick, error) {
	if answer.Noul == nil {
		return Pick{}, errors.New("has no noul")
	}
	yes := *answer.Noul
	if yes >= 0.5 {
		return Pick{"true", yes}, nil
	}
	return Pick{"false", decimal(1 - yes)}, nil
}

// pickLevel ignores the answer's score: that is a mean, and may lie on a level
// that the model finds unlikely.
func (q Question) pickLevel(answer Answer) (Pick, error) {
	var likeliest Pick
	for _, level := range q.Criteria {
		if probability := answer.Probabilities[level.Name]; probability > likeliest.Probability {
			likeliest = Pick{level.Name, probability}
		}
	}
	return likeliest, q.checkDistribution(answer.Probabilities)
}

func (q Question) checkDistribution(probabilities map[string]float64) error {
	if len(probabilities) == 0 {
		return errors.New("has no probabilities")
	}
	sum := 0.0
	for _, name := range slices.Sorted(maps.Keys(probabilities)) {
		if !q.offers(name) {
			return fmt.Errorf("gives a probability to %.60q, which was not offered", name)
		}
		sum += probabilities[name]
	}
	// Servers round to two decimals, so each option can be off by 0.005.
	tolerance := min(max(0.02, 0.005*float64(len(q.Criteria))), 0.1)
	if decimal(math.Abs(sum-1)) > decimal(tolerance) {
		return fmt.Errorf("has probabilities that sum to %v, not 1", decimal(sum))
	}
	return nil
}

func (q Question) offers(name string) bool {
	return slices.ContainsFunc(q.Criteria, func(option Criterion) bool { return option.Name == name })
}

// decimal undoes the error of binary arithmetic on decimal fractions, by which
// 1 - 0.07 would fall short of a threshold of 0.93.
func decimal(x float64) float64 { return math.Round(x*1e12) / 1e12 }
