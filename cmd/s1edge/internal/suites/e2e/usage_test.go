package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestMistakesInAFileAreListedWithTheirLines(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	mistakes := map[rig.Edit]string{
		{Old: "speed: 90", New: "sped: 90"}:                     "speed",
		{Old: "arm.temperature <", New: "arm.temprature <"}:     "temperature",
		{Old: "do: place", New: "do: plaec"}:                    "place",
		{Old: "expect: arm.holding", New: "expct: arm.holding"}: "expect",
	}
	for mistake := range mistakes {
		a.Edit("arm.yaml", mistake)
	}
	for _, args := range [][]string{{"run", "arm.yaml", "--model", "rules"}, {"tools", "arm.yaml"}} {
		exit := a.Run(args...)
		a.wantRefusal(exit)
		for mistake, suggestion := range mistakes {
			before, _, _ := strings.Cut(a.Read("arm.yaml"), mistake.New)
			want := fmt.Sprintf(`(?m)^arm\.yaml:%d: .+; did you mean .*%s`, strings.Count(before, "\n")+1, suggestion)
			if !regexp.MustCompile(want).MatchString(exit.Stderr) {
				t.Errorf("%s: no line matches %s", args[0], want)
			}
		}
	}
}

func TestBadFlagsOpenNothing(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		flags   []string
		message string
	}{
		{[]string{"--simm"}, "s1edge run --help"},
		{[]string{"other.yaml"}, "one robot file"},
		{[]string{"--gate", "destructive=1.5"}, "from 0 to 1"},
		{[]string{"--gate", "destructive=NaN"}, "from 0 to 1"},
		{[]string{"--gate", "moves=0.9"}, "not a tier"},
		{[]string{"--task", "swop"}, `"swap"`},
		{[]string{"--task", "swap", "--goal", "Tidy up."}, "leave out one"},
		{[]string{"--max-steps", "0"}, "1 or more"},
		{[]string{"--max-steps", "many"}, "--max-steps"},
		{[]string{"--timeout", "-1s"}, "above zero"},
		{[]string{"--timeout", "30d"}, "days in hours"},
		{[]string{"--timeout", "5"}, "unit"},
		{[]string{"--remember", "gripper"}, "NAME=VALUE"},
		{[]string{"--remember", "griper=nothing"}, `"gripper"`},
		{[]string{"--model-url", "no-scheme"}, "http://"},
		{[]string{"--model", "rules", "--model-url", "no-scheme"}, "leave out one"},
		// A shell variable that is not set must not choose the default.
		{[]string{"--goal", " "}, "--goal is empty"},
		{[]string{"--task", ""}, "--task is empty"},
		{[]string{"--trace", ""}, "--trace is empty"},
		{[]string{"--model", ""}, "--model is empty"},
		{[]string{"--model-url", ""}, "--model-url is empty"},
	} {
		t.Run(strings.Join(test.flags, " "), func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.FastArm, rig.Edit{Old: "deadline: 2s", New: "name: rules"})
			a.wantRefusal(a.run(test.flags...), test.message)
		})
	}
}

func TestBadCommands(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	for command, message := range map[string]string{
		"rnu arm.yaml":                  "run",
		"run":                           "s1edge run FILE",
		"run missing.yaml":              "missing.yaml",
		"tools":                         "s1edge tools FILE",
		"tools arm.yaml --gate write=2": "from 0 to 1",
		"init":                          "arm",
		"init amr":                      "arm",
		"version now":                   "now",
	} {
		a.wantRefusal(a.Run(strings.Fields(command)...), message)
	}
}

func TestMissingPort(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	a.Robot.Unplug("arm")
	exit := a.run("--model", "rules")
	exit.Want(t, 3, "device_error", "NOT CONFIRMED")
	rig.WantText(t, exit.Stdout, a.Robot.Port("arm")+" does not exist", "plug the device in", "--sim")
}

func TestVersion(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	exit := workspace.Run("version")
	exit.Want(t, 0)
	if !regexp.MustCompile(`^s1edge \S+ \(go1.+, linux/\w+\)\n$`).MatchString(exit.Stdout) {
		t.Errorf("version printed %q", exit.Stdout)
	}
}
