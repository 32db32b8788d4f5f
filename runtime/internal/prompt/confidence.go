package prompt

import (
	"math"

	"s1edge/runtime/model"
)

// rounding is how far a number that is given to two decimals may be off.
const rounding = 0.0051

// confidence returns a checked choice's confidence on Jev's scale, which the
// thresholds are meant for. Ollama and Laya report 1 − H/ln n, which is far
// lower, and says nothing that the probabilities do not. Any other figure may
// hold a doubt of the server's own, so it stands.
func confidence(answer model.Answer, options []model.Criterion) float64 {
	var top, entropy float64
	for _, option := range options {
		if p := answer.Probabilities[option.Name]; p > 0 {
			top, entropy = max(top, p), entropy-p*math.Log(p)
		}
	}
	reported, n := *answer.Confidence, float64(len(options))
	jevs := max(0, (n*top-1)/(n-1))
	isEntropy := math.Abs(reported-(1-entropy/math.Log(n))) <= rounding
	// The two measures can meet, and Jev rounds both its figure and the probability behind it.
	mayBeJevs := reported == math.Round(reported*100)/100 && math.Abs(reported-jevs) <= rounding*(1+n/(n-1))
	if !isEntropy || mayBeJevs {
		return reported
	}
	return math.Round(jevs*1e12) / 1e12 // or 0.95 of two options would fall short of 0.9
}
