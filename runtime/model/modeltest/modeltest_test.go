package modeltest_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

func post(t *testing.T, url, body string) (status int, reply string) {
	t.Helper()
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

// numbered joins count copies of format, each given its index.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func TestServerTakesOnlyWhatEveryServerTakes(t *testing.T) {
	const noul = `{"type":"noul","instructions":"Done?"}`
	asking := func(questions string) string {
		return `{"model":"m","state":{"goal":"Tidy"},"questions":{` + questions + `}}`
	}
	with := func(kind, criteria string) string {
		return asking(`"q":{"type":"` + kind + `","instructions":"Which?","criteria":` + criteria + `}`)
	}
	options := func(count int) string { return with("choice", "{"+numbered(count, `"%d":"An option"`)+"}") }
	levels := func(count int) string { return with("score", "["+numbered(count, `"Level %d"`)+"]") }
	questions := func(count int) string { return asking(numbered(count, `"%d":`+noul)) }

	server := modeltest.NewServer(t, func(asked modeltest.Request) modeltest.Response {
		return modeltest.Raw(http.StatusOK, fmt.Sprint(asked.Step, asked.Model, asked.State.Goal))
	})
	for _, test := range []struct{ body, want string }{
		{`{`, "unexpected end"},
		{`{"stream":true}`, "unknown field"},
		{`{"state":{}}`, "model is required"},
		{`{"model":"m"}`, "state is required"},
		{questions(0), "0 questions"},
		{questions(65), "65 questions"},
		{options(1), "1 options"},
		{options(27), "27 options"},
		{levels(1), "1 levels"},
		{levels(11), "11 levels"},
		{asking(`"q":` + noul + `,"q":` + noul), "repeated"},
		{asking(`"q":{"type":"noul","instructions":" "}`), "no instructions"},
		{with("choice", `{"a":"A","a":"B"}`), "repeated"},
		{with("choice", `{"a":"A","b":null}`), "no description"},
		{with("noul", `{"maybe":"M"}`), "a noul has no option"},
		{with("noul", `null`), "null criteria"},
		{with("essay", `{}`), "unknown type"},
	} {
		if status, reply := post(t, server.URL, test.body); status != http.StatusBadRequest || !strings.Contains(reply, test.want) {
			t.Errorf("%.100s: got %d %s, want 400 with %q", test.body, status, reply, test.want)
		}
	}
	for step, body := range []string{questions(1), questions(64), options(2), options(26), levels(2), levels(10)} {
		if status, reply := post(t, server.URL, body); status != http.StatusOK || reply != fmt.Sprint(step, "m", "Tidy") {
			t.Fatalf("%.100s: got %d %s", body, status, reply)
		}
		if recorded := server.Requests()[step].Body; string(recorded) != body {
			t.Errorf("recorded %s, want %s", recorded, body)
		}
	}
}

func TestAnswersPassTheirChecks(t *testing.T) {
	three := []model.Criterion{{Name: "0"}, {Name: "1"}, {Name: "2"}}
	for _, test := range []struct {
		question     model.Question
		first, other string
	}{
		{model.Question{ID: "q", Type: model.Choice, Criteria: three}, "0", "2"},
		{model.Question{ID: "q", Type: model.Score, Criteria: three}, "0", "1"},
		{model.Question{ID: "q", Type: model.Noul}, "true", "false"},
	} {
		check := func(picks map[string]string) (model.Pick, error) {
			return test.question.Check(modeltest.Answers(model.Questions{test.question}, picks, 0.93))
		}
		for want, picks := range map[string]map[string]string{test.first: nil, test.other: {"q": test.other}} {
			if pick, err := check(picks); err != nil || pick != (model.Pick{Name: want, Probability: 0.93}) {
				t.Errorf("%s with %v: got %v, %v", test.question.Type, picks, pick, err)
			}
		}
		if pick, err := check(map[string]string{"q": "typo"}); err == nil {
			t.Errorf("%s: a pick that was not offered came out as %v", test.question.Type, pick)
		}
	}
}
