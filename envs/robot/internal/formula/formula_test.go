package formula_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

var values = map[formula.Ref]action.Value{
	{Group: "arm", Name: "heat"}:    action.Number(40),
	{Group: "arm", Name: "pose"}:    action.Text("home"),
	{Group: "arm", Name: "seen"}:    formula.FromDriver(driver.List([]string{"red", "blue"})),
	{Group: "memory", Name: "left"}: action.Text("red"),
	{Group: "memory", Name: "2"}:    action.Text("blue"),
	{Name: "pad"}:                   action.Text("left"),
	{Name: "count"}:                 action.Number(2),
	{Name: "занят"}:                 action.Flag(true),
}

func source(ref formula.Ref) (action.Value, error) {
	if value, known := values[ref]; known {
		return value, nil
	}
	return action.Value{}, fmt.Errorf("%s is stale", ref)
}

func scope() formula.Scope {
	s := formula.NewScope()
	s.Groups["memory"] = map[string]formula.Symbol{}
	s.Groups["arm"] = map[string]formula.Symbol{"volts": {Kind: driver.KindNumber, Typed: true}}
	for ref, value := range values {
		if ref.Group == "" {
			s.Names[ref.Name] = formula.SymbolFor(value)
		} else {
			s.Groups[ref.Group][ref.Name] = formula.SymbolFor(value)
		}
	}
	s.Groups["arm"]["pose"] = formula.Symbol{Kind: driver.KindText, Typed: true, OneOf: []string{"home", "left"}}
	s.Groups["arm"]["seen"] = formula.Symbol{Kind: driver.KindList, Typed: true}
	return s
}

func quoted(text string) *conf.Document {
	return conf.Load("r.yaml", func(string) ([]byte, error) { return fmt.Appendf(nil, "%q", text), nil })
}

func TestConditionsThatHold(t *testing.T) {
	for _, text := range []string{
		"yes", "занят", "count in [2, 3]", "count in 1..3", "int(count) % 2 == 0", "arm.heat / 16 == 2.5",
		`memory[pad] == "red"`, `memory[count] == "blue"`, `memory["left"] == "red"`, `arm.pose not in ["left"]`,
		`"red" in arm.seen`, `arm.seen[0] == "red"`, `any(arm.seen, # == memory[pad])`, `len(filter(arm.seen, # != "red")) == 1`,
		`{left: 5}[pad] == 5`, "let limit = 50; arm.heat < limit", "max(count, 1) == 2",
		`"left" in [pad, arm.pose]`, `{a: count}.a == 2`, `sum(map(arm.seen, len(#))) == 7`, `max([count, arm.heat]) == 40`,
		`join(map(filter(arm.seen, # != "red"), upper(#))) == "BLUE"`, `sort([count, 1])[0] == 1`, `"a" in keys({a: pad})`,
	} {
		doc := quoted(text)
		condition := scope().Condition(doc.Root())
		if err := condition.Require(source); err != nil || condition == nil {
			t.Errorf("%s: %v, %v", text, doc.Err(), err)
		}
	}
}

func TestWhatIsUnknownNeverHolds(t *testing.T) {
	for text, want := range map[string]string{
		"arm.heat > 65 or count > 2":      "does not hold (arm.heat is 40, count is 2)",
		"not (arm.volts < 6)":             "arm.volts is stale",
		"true or arm.volts > 6":           "arm.volts is stale",
		`memory[pad + "x"] != "nothing"`:  `memory has no "leftx"`,
		`memory?.[pad + "x"] != "red"`:    `memory has no "leftx"`,
		`let m = memory; m.right != "a"`:  "right",
		`{right: 5}[pad] != 0`:            `the map has no "left"`,
		`arm.seen[int(count)] != "green"`: "out of range",
		"memory[pad]":                     "is red, not true or false",
		"all(1..100000, # > 0)":           "passes the limit of 10000 items",
	} {
		doc := quoted(text)
		if err := scope().Condition(doc.Root()).Require(source); !strings.Contains(fmt.Sprint(err, doc.Err()), want) {
			t.Errorf("%s: got %v, %v; want %q", text, err, doc.Err(), want)
		}
	}
}

func TestWhatIsBuiltIsBounded(t *testing.T) {
	const large, much = "limit of 256 KiB", "limit of 10000 items"
	for step, want := range map[string]string{
		"#acc + #acc": much, `replace(#acc, "x", #acc)`: much, "toJSON(#acc)": much, "toBase64(#acc)": much,
		"[#acc, #acc]": large, "({a: #acc, b: #acc})": large, "concat([#acc], [#acc], [[#acc]])": large,
	} {
		text := fmt.Sprintf(`let a = reduce(1..99, %s, "xx"); a == a`, step)
		if err := scope().Condition(quoted(text).Root()).Require(source); !errors.Is(err, formula.ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", step, err, want)
		}
	}
	// Each of these is given its own last value, as through memory or a chain of facts.
	for _, text := range []string{"${last}${last}", "${[last, last]}", "${map(1..9, last)}", `${string(last) + repeat("x", 4000)}`} {
		s, last := scope(), action.Text("x")
		s.Names["last"] = formula.Symbol{}
		template, _ := s.Template(quoted(text).Root())
		var err error
		for err == nil && len(last.String()) < 1<<20 {
			last, err = template.Eval(func(formula.Ref) (action.Value, error) { return last, nil })
		}
		if !errors.Is(err, formula.ErrLimit) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMistakesInConditions(t *testing.T) {
	for text, want := range map[string]string{
		"arm.haet < 65":                         `did you mean "heat"?`,
		"arm.pose == home":                      "text needs quotes",
		`arm.pose != "hom"`:                     `which it never is; did you mean "home"?`,
		`arm.pose not in ["left", "hom"]`:       `which it never is; did you mean "home"?`,
		`arm.heat < "65"`:                       "numbers meet numbers",
		"arm.heat = 65":                         "with == to compare",
		"${занят}":                              "leave out the ${ }",
		"any(arm.seen,":                         "if it holds a #",
		"arm.heat":                              "is a number, not true or false",
		"arm.seen":                              "is a list or a map",
		"now().Year() > 0":                      "does not work out",
		`get(memory, pad) != "nothing"`:         "does not work out",
		"now().Hour() < 5":                      "there is no now(), because a board's clock can jump; use `wait`",
		"::now().Hour() < 5":                    "there is no now()",
		`(memory | get(pad)) == "a"`:            "there is no get(), because it hides a key that is not there; write memory[key]",
		"all(arm.seen, any(arm.seen, # != ''))": "a loop inside a loop",
		strings.Repeat("занят or ", 200):        "keep it within 2000",
	} {
		doc := quoted(text)
		if got := scope().Condition(doc.Root()); got != nil || !strings.Contains(fmt.Sprint(doc.Err()), want) {
			t.Errorf("%.40s: got %v; want %q", text, doc.Err(), want)
		}
	}
}

func TestTemplates(t *testing.T) {
	for text, want := range map[string]action.Value{
		"plain $5":                 action.Text("plain $5"),
		"${count}":                 action.Number(2),
		"${not занят}":             action.Flag(false),
		"above_${pad}_${count}":    action.Text("above_left_2"),
		`${ {left: "}"}[pad] }`:    action.Text("}"),
		`${"\"}" + pad}${count*2}`: action.Text(`"}left4`),
	} {
		doc := quoted(text)
		template, ok := scope().Template(doc.Root())
		if got, err := template.Eval(source); !ok || got != want {
			t.Errorf("%s is %s (%v, %v), not %s", text, got, err, doc.Err(), want)
		}
	}
	for _, text := range []string{"a${arm.volts}", "${count / 0}", "${nil}"} {
		template, _ := scope().Template(quoted(text).Root())
		if got, err := template.Eval(source); err == nil {
			t.Errorf("%s has the value %s", text, got)
		}
	}
	doc := quoted("above_${pad")
	if _, ok := scope().Template(doc.Root()); ok || !strings.Contains(fmt.Sprint(doc.Err()), "never closes") {
		t.Errorf("an open insert: %v", doc.Err())
	}
}

func TestAMapIsListedInOrder(t *testing.T) {
	const letters = "{d: 4, b: 2, e: 5, a: 1, c: 3}"
	doc := quoted("[keys(" + letters + "), values(" + letters + "), toPairs(" + letters + ")[0], keys(groupBy([2, 1], #))]")
	if got, err := scope().Compile(doc.Root()).Eval(source); got.String() != `[["a","b","c","d","e"],[1,2,3,4,5],["a",1],[1,2]]` {
		t.Errorf("got %s, %v", got, err)
	}
	if doc = quoted("keys([1])"); scope().Compile(doc.Root()) != nil {
		t.Error("the keys of a list are no mistake")
	}
}
