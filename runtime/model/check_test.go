package model_test

import (
	"math"
	"strconv"
	"testing"

	"s1edge/runtime/model"
)

// Every answer in this file is synthetic.

// numbered returns a question whose options are "0", "1" and so on.
func numbered(kind model.Type, options int) model.Question {
	question := model.Question{ID: "q", Type: kind}
	for i := range options {
		question.Criteria = append(question.Criteria, model.Criterion{Name: strconv.Itoa(i)})
	}
	return question
}

var choice, noul, score = numbered(model.Choice, 3), numbered(model.Noul, 0), numbered(model.Score, 3)

func check(t *testing.T, question model.Question, answer string) (model.Pick, error) {
	t.Helper()
	reply, err := model.DecodeReply([]byte(`{"answers":{"q":` + answer + `}}`))
	if err != nil {
		t.Fatal(err)
	}
	return question.Check(reply.Answers)
}

func TestCheckPicks(t *testing.T) {
	for name, test := range map[string]struct {
		question    model.Question
		answer      string
		pick        string
		probability float64
	}{
		"clear choice":       {choice, `{"type":"choice","choice":"1","probabilities":{"2":0.1,"1":0.9,"0":0}}`, "1", 0.9},
		"tied choice":        {choice, `{"type":"choice","choice":"1","probabilities":{"0":0.5,"1":0.5,"2":0}}`, "1", 0.5},
		"trailing choice":    {choice, `{"type":"choice","choice":"1","probabilities":{"0":0.99,"1":0.01,"2":0}}`, "1", 0.01},
		"zeros left out":     {choice, `{"type":"choice","choice":"2","probabilities":{"2":1}}`, "2", 1},
		"another confidence": {choice, `{"type":"choice","choice":"0","confidence":1,"probabilities":{"0":0.4,"1":0.3,"2":0.3}}`, "0", 0.4},
		"yes":                {noul, `{"type":"noul","noul":0.8}`, "true", 0.8},
		"even noul":          {noul, `{"type":"noul","noul":0.5}`, "true", 0.5},
		"certain no":         {noul, `{"type":"noul","noul":0}`, "false", 1},
		"mode, not mean":     {score, `{"type":"score","score":1.05,"probabilities":{"0":0.4,"1":0.15,"2":0.45}}`, "2", 0.45},
		"tied levels":        {score, `{"type":"score","probabilities":{"2":0.4,"1":0.4,"0":0.2}}`, "1", 0.4},
	} {
		got, err := check(t, test.question, test.answer)
		if want := (model.Pick{Name: test.pick, Probability: test.probability}); err != nil || got != want {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	for _, test := range []struct {
		question     model.Question
		answer, want string
	}{
		{noul, `null`, `has type ""`},
		{noul, `0.9`, "is malformed"},
		{noul, `{"noul":0.9}`, `has type ""`},
		{noul, `{"type":"choice","noul":0.9}`, `has type "choice", not "noul"`},
		{noul, `{"type":"noul"}`, "has no noul"},
		{noul, `{"type":"noul","noul":null}`, "has no noul"},
		{noul, `{"type":"noul","noul":"0.9"}`, "is malformed"},
		{noul, `{"type":"noul","noul":1e999}`, "is malformed"},
		{noul, `{"type":"noul","noul":1.001}`, "has noul 1.001, outside 0 to 1"},
		{noul, `{"type":"noul","noul":-0.001}`, "has noul -0.001, outside 0 to 1"},
		{noul, `{"type":"noul","noul":1,"confidence":95}`, "has confidence 95, outside"},
		{choice, `{"type":"choice","probabilities":{"0":1}}`, "has no choice"},
		{choice, `{"type":"choice","choice":"9","probabilities":{"0":1}}`, `chooses "9", which was not offered`},
		{choice, `{"type":"choice","choice":"0","confidence":1}`, "gives no probability for its choice"},
		{choice, `{"type":"choice","choice":"0","probabilities":{"1":1}}`, "gives no probability for its choice"},
		{choice, `{"type":"choice","choice":"0","probabilities":{"0":1,"1":null}}`, "is malformed"},
		{choice, `{"type":"choice","choice":"0","probabilities":{"0":1,"9":0}}`, `gives a probability to "9"`},
		{choice, `{"type":"choice","choice":"0","probabilities":{"0":1,"1":0.5,"2":-0.5}}`, `gives "2" probability -0.5`},
		{choice, `{"type":"choice","choice":"0","probabilities":{"0":0.95,"1":0.95}}`, "has probabilities that sum to 1.9,"},
		{score, `{"type":"score","score":1}`, "has no probabilities"},
		{score, `{"type":"score","probabilities":{"0":0,"1":0,"2":0}}`, "has probabilities that sum to 0,"},
		{score, `{"type":"score","probabilities":{"3":1}}`, `gives a probability to "3"`},
		{numbered("essay", 0), `{"type":"essay"}`, "has the unknown type"},
	} {
		pick, err := check(t, test.question, test.answer)
		wantError(t, err, `the answer to "q" `+test.want)
		if pick != (model.Pick{}) {
			t.Errorf("%s: picked %v beside the error", test.answer, pick)
		}
	}
	_, err := noul.Check(nil)
	wantError(t, err, `the answer to "q" is missing`)
}

// JSON has no NaN, but a model in this process can produce one.
func TestCheckRefusesNaN(t *testing.T) {
	nan := math.NaN()
	for _, answer := range []model.Answer{
		{Type: model.Noul, Noul: &nan},
		{Type: model.Noul, Noul: new(1.0), Confidence: &nan},
		{Type: model.Choice, Choice: "0", Probabilities: map[string]float64{"0": 1, "1": nan}},
	} {
		_, err := numbered(answer.Type, 2).Check(model.Answers{"q": answer})
		wantError(t, err, "NaN, outside 0 to 1")
	}
}

func TestANoMeetsItsExactThreshold(t *testing.T) {
	for yes := range 5000 {
		pick, err := noul.Check(model.Answers{"q": {Type: model.Noul, Noul: new(float64(yes) / 10000)}})
		if want := (model.Pick{Name: "false", Probability: float64(10000-yes) / 10000}); err != nil || pick != want {
			t.Fatalf("got %v, %v, want %v", pick, err, want)
		}
	}
}

func TestTheToleranceOfASumGrowsWithTheOptions(t *testing.T) {
	for options, tolerance := range map[int]int{2: 20, 4: 20, 5: 25, 10: 50, 20: 100, 26: 100} { // thousandths
		for off, valid := range map[int]bool{-tolerance - 1: false, -tolerance: true, tolerance: true, tolerance + 1: false} {
			probabilities := map[string]float64{"0": 0.7, "1": float64(300+off) / 1000}
			_, err := numbered(model.Choice, options).Check(model.Answers{"q": {Type: model.Choice, Choice: "0", Probabilities: probabilities}})
			if (err == nil) != valid {
				t.Errorf("%d options, %v: got %v", options, probabilities, err)
			}
		}
	}
}
