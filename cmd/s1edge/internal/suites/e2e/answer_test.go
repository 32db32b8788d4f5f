package e2e

import (
	"net/http"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// badAnswer is a sure pick of the left pad, with one thing wrong.
func badAnswer(question string, corrupt func(*model.Answer)) rig.Responder {
	return func(request modeltest.Request) modeltest.Response {
		answers := modeltest.Answers(request.Questions, map[string]string{"next_action": "pick", "pick__pad": "left"}, 0.99)
		if answer := answers[question]; corrupt == nil {
			delete(answers, question)
		} else {
			corrupt(&answer)
			answers[question] = answer
		}
		return modeltest.Reply(answers)
	}
}

func raw(body string) rig.Responder {
	return func(modeltest.Request) modeltest.Response { return modeltest.Raw(http.StatusOK, body) }
}

func TestBadAnswersMoveNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		respond rig.Responder
		reason  ending.Reason
	}{
		"a web page":          {raw("<html>Sign in</html>"), ending.ModelError},
		"half a reply":        {raw(`{"answers":{"next_action":{"type":"choice","choice":"pick"`), ending.ModelError},
		"no answers":          {raw(`{}`), ending.ModelError},
		"no parameter":        {badAnswer("pick__pad", nil), ending.ModelError},
		"the wrong type":      {badAnswer("next_action", func(a *model.Answer) { a.Type = model.Noul }), ending.ModelError},
		"odds above one":      {badAnswer("next_action", func(a *model.Answer) { a.Probabilities["pick"] = 1.5 }), ending.ModelError},
		"a withheld action":   {rig.Choosing("place", "middle", 0.99), ending.ModelError},
		"a withheld value":    {rig.Choosing("pick", "middle", 0.99), ending.ModelError},
		"just under the gate": {rig.Choosing("pick", "left", 0.899), ending.NoConfidentAction},
		"low confidence":      {badAnswer("next_action", func(a *model.Answer) { a.Confidence = new(0.6) }), ending.NoConfidentAction},
		"a doubtful value": {badAnswer("pick__pad", func(a *model.Answer) {
			a.Probabilities = map[string]float64{"left": 0.6, "right": 0.4}
		}), ending.NoConfidentAction},
		"sure only when asked again": {func(request modeltest.Request) modeltest.Response {
			return rig.Choose(request, "pick", "left", min(0.99, 0.8+float64(request.Step)))
		}, ending.NoConfidentAction},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.LongDeadline)
			before := a.Emulator.Joints()
			if end := a.wantEnd(a.run("--model-url", rig.ModelURL(t, test.respond)), test.reason).End; end.Executed != 0 {
				t.Errorf("%d actions were executed", end.Executed)
			}
			a.wantUnmoved(before)
		})
	}
}
