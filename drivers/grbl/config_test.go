package grbl

import (
	"fmt"
	"strings"
	"testing"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

func TestEachMistakeIsNotedOnceWithItsFix(t *testing.T) {
	for _, test := range [][3]string{
		{"envelope: {x: [-150, -1], y: [-100, -1], z: [-30, -1]}", "", "add `envelope: {x:"},
		{"{x: [-150, -1], y: [-100, -1], z: [-30, -1]}", "{}", "has no axis"},
		{"[-150, -1]", "[-1, -150]", "put the lower end first"},
		{"[-150, -1]", "[-150]", "needs its two ends"},
		{"[-150, -1]", "150", "must be a list"},
		{"feed: 500", "", "add `feed: 500`"},
		{"feed: 500", "feed: 500\ntimeout: 100ms", "use 300ms or more"},
		{"feed: 500", "feed: 500\nmax_jig: 3", `did you mean "max_jog"?`},
		{", max_on: 20s", "", "add `max_on: 30s`"},
		{"x: -140", "x: 140", `position "far" has x at 140, outside the envelope; use a value from -150 to -1`},
		{", z: -2", "", "add `z: -1`"},
		{"near:", "between:", "use another name"},
	} {
		_, err := configureText(strings.Replace(testFile, test[0], test[1], 1))
		if text := fmt.Sprint(err); !strings.Contains(text, test[2]) || strings.Contains(text, "\n") {
			t.Errorf("with %q for %q: %s", test[1], test[0], text)
		}
	}
}

func TestOperationsAreBoundedAtLoad(t *testing.T) {
	spec, _ := configureText(testFile)
	var described []string
	for _, o := range spec.Operations {
		described = append(described, fmt.Sprint(o.Name, " ", o.Effect))
		for _, arg := range o.Args {
			described = append(described, fmt.Sprint(arg.Name, " ", arg.Min, arg.Max, arg.OneOf))
		}
	}
	const want = "home moves; move moves; position 0 0 [far near]; feed 1 500 []; jog moves; x -10 10 []; y -10 10 []; z -10 10 []; feed 1 500 []; " +
		"spindle_on moves; rpm 1 1000 []; spindle_off switches"
	if got := strings.Join(described, "; "); got != want {
		t.Error(got)
	}
	for want, args := range map[string]driver.Args{"goes nowhere": argsOf("feed", 5), "goes 11.31 mm": argsOf("x", 8, "y", -8), "<nil>": argsOf("x", 6, "y", 8)} {
		if got := fmt.Sprint(spec.Operations[2].Check(args)); !strings.Contains(got, want) {
			t.Errorf("a jog of %v: %s", args, got)
		}
	}
}

func TestAFileOffersOnlyWhatItDescribes(t *testing.T) {
	doc := conf.Load("robot.yaml", func(string) ([]byte, error) {
		return []byte("{port: /dev/ttyUSB0, feed: 500, envelope: {y: [0, 4]}}"), nil
	})
	spec := Driver().Configure(doc.Root())
	if _, err := spec.Operations[1].Args[0].Accept("gantry", driver.Text("anywhere")); err == nil {
		t.Error("it moves to a position that the file does not have")
	}
	if jog := spec.Operations[2].Args; len(spec.Operations) != 3 || len(jog) != 2 || jog[0].Name != "y" || jog[0].Max != 4 || doc.Err() != nil {
		t.Errorf("it offers %v (%v)", spec.Operations, doc.Err())
	}
}
