package prompt_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
)

// judged returns what the gate is told of a confidence. The first option is chosen.
func judged(t *testing.T, confidence float64, probabilities ...float64) float64 {
	t.Helper()
	question := model.Question{ID: prompt.NextAction, Type: model.Choice}
	answer := model.Answer{Type: model.Choice, Choice: "0", Confidence: &confidence, Probabilities: map[string]float64{}}
	for i, p := range probabilities {
		question.Criteria = append(question.Criteria, model.Criterion{Name: strconv.Itoa(i)})
		answer.Probabilities[strconv.Itoa(i)] = p
	}
	pick, err := prompt.Pick(model.Request{Questions: model.Questions{question}}, model.Answers{question.ID: answer})
	if err != nil {
		t.Fatal(err)
	}
	return pick.Judgments[1].Probability
}

func TestOnlyAnEntropyMeasureIsPutOnJevsScale(t *testing.T) {
	for name, test := range map[string]struct {
		probabilities  []float64
		reported, want float64
	}{
		"Ollama's":                   {[]float64{0.978, 0.011, 0.011}, 0.88988, 0.967},
		"Ollama's, rounded":          {[]float64{0.9, 0.05, 0.05}, 0.64, 0.85},
		"at a threshold":             {[]float64{0.95, 0.05}, 0.7136, 0.9},
		"higher than Jev's":          {[]float64{0.6, 0.4, 0, 0, 0, 0, 0, 0, 0, 0, 0}, 0.7193, 0.56},
		"Jev's":                      {[]float64{0.9, 0.05, 0.05}, 0.85, 0.85},
		"the top probability":        {[]float64{0.9, 0.05, 0.05}, 0.9, 0.9},
		"a doubt of the server's":    {[]float64{0.978, 0.011, 0.011}, 0.4, 0.4},
		"near the entropy measure":   {[]float64{0.978, 0.011, 0.011}, 0.88, 0.88},
		"a doubt beside a certainty": {[]float64{1, 0, 0}, 0.99, 0.99},
	} {
		if got := judged(t, test.reported, test.probabilities...); got != test.want {
			t.Errorf("%s: %v is judged as %v, want %v", name, test.reported, got, test.want)
		}
	}
}

func TestJevsRoundedConfidenceAlwaysStands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	round := func(x float64) float64 { return math.Round(x*100) / 100 }
	for range 20_000 {
		probabilities := make([]float64, 2+random.IntN(25))
		top := 0.5 + random.Float64()/2
		probabilities[0] = round(top)
		for i, left := 1, 1-top; i < len(probabilities); i++ {
			share := left * random.Float64()
			if i == len(probabilities)-1 {
				share = left
			}
			probabilities[i], left = round(share), left-share
		}
		n := float64(len(probabilities))
		reported := round((n*top - 1) / (n - 1))
		if got := judged(t, reported, probabilities...); got != reported {
			t.Fatalf("%v with %v is judged as %v", reported, probabilities, got)
		}
	}
}
