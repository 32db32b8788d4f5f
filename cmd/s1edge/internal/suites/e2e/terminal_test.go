package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestStepLine(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	url := rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		answers := modeltest.Answers(request.Questions, map[string]string{"next_action": "pick"}, 0.97)
		answers["pick__pad"] = modeltest.Answers(request.Questions, nil, 0.95)["pick__pad"]
		return modeltest.Reply(answers)
	})
	exit := a.run("--model-url", url, "--max-steps", "1")
	a.wantEnd(exit, ending.MaxSteps)
	step := regexp.MustCompile(`(?m)^0  pick\(pad=left\)  p=0\.97 weakest=0\.95 needs=0\.90  \d+ ms\n   ok after \d+\.\d s: .+$`)
	if !step.MatchString(exit.Stdout) {
		t.Errorf("nothing matches %s", step)
	}
	rig.WantText(t, exit.Stdout, "incomplete (max_steps) after 1 step, 1 executed", "raise --max-steps")
}

func TestControlCharactersStayText(t *testing.T) {
	t.Parallel()
	const colour = "\x1b[31m\a\u009b\u202e"
	a := newArm(t, rig.LongDeadline,
		rig.Edit{Old: "left: red block", New: `left: "red\e[31m\nblock"`},
		rig.Edit{Old: "Pick up a block from a pad.", New: `"Pick\e[31m up."`})
	url := rig.ModelURL(t, rig.Failing(http.StatusBadRequest, "no"+colour))
	a.Write("odd.yaml", `"key\e[31m": 1`)
	for _, args := range [][]string{
		{"run", "arm.yaml", "--goal", "Tidy" + colour, "--model-url", url, "--model", "m" + colour, "--trace", "t" + colour},
		{"run", "arm.yaml", "--task", colour},
		{"run", "arm.yaml", "--" + colour},
		{"run", colour + ".yaml"},
		{"tools", "arm.yaml"},
		{"tools", "odd.yaml"},
		{"init", colour},
	} {
		exit := a.Run(args...)
		output := exit.Stdout + exit.Stderr
		rig.WantText(t, output, `\x1b[31m`)
		if strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Errorf("%q printed a control character: %q", args, output)
		}
	}
}
