package robot

import (
	"fmt"
	"strings"
	"testing"
)

// A sound file, in which each mistake replaces one piece of text.
const sound = head + `memory: {a: box, b: nothing, trips: 0}
facts:
  zone: 'cart.range < 20 ? "near" : "far"'
interlocks:
  clear: not cart.bumped
actions:
  fetch:
    when: zone == "far"
    params:
      to: {choices: [a, b], when: 'memory[to] != "nothing"'}
      speed: {levels: [20, 60], optional: true, default: 20}
    do:
      - cart.go: {to: "${to}"}
      - cart.drive: {speed: "${speed}"}
        lasts: 2s
        until: cart.range < 10
      - wait: 1s
    remember: {"${to}": nothing, trips: "${memory.trips + 1}"}
    repeats: 2
on_stop: [cart.buzz]
tasks:
  clear:
    goal: Clear the shelf.
    done: memory.a == "nothing"
    rules:
      - {when: zone != "near", do: fetch, with: {to: a}}
limits: {steps: 5}
`

// Each message has ' where the real one has a backquote.
var mistakes = []struct{ right, wrong, message string }{
	{"limits:", "supervisor: {home_assistant: {buttons: [clean]}}\nlimits:", `28: there is no task "clean" for a button to start; name one from 'tasks:'`},
	{"limits:", "  go: {goal: Go., params: {to: {choices: [a, b]}}}\nsupervisor: {home_assistant: {buttons: [go]}}\nlimits:", `29: a button cannot choose "to" for the task "go"; give that parameter a 'default:'`},
	{"limits:", "limit:", `28: unknown key "limit" in the file; did you mean "limits"?`},
	{"devices:", "devics:", `1: unknown key "devics" in the file; did you mean "devices"?`},
	{"memory:", "memroy:", `2: unknown key "memroy" in the file; did you mean "memory"?`},
	{"facts:", "fact:", `3: unknown key "fact" in the file; did you mean "facts"?`},
	{"params:", "param:", `10: unknown key "param" in "fetch"; did you mean "params"?`},
	{"    do:", "    doo:", `13: unknown key "doo" in "fetch"; did you mean "do"?`},
	{head, "#\n", `2: the file has no devices; add 'devices: {arm: {driver: feetech, …}}'`},
	{"{cart: {driver: fake}}", "{}", `1: there are 0 devices; give from 1 to 32`},
	{"fake", "fakr", `1: "driver" cannot be "fakr"; did you mean "fake"?`},
	{"{a: box, b: nothing, trips: 0}", "[a, b]", `2: "memory" must be a map; write it as key: value, with a space after the colon`},
	{"a: box", "a: ", `2: memory "a" has no value; give it the one that it has at first, such as nothing, 0 or false`},
	{"cart.range < 20", "cart.rang < 20", `4: 'cart.rang < 20 ? "near" : "far"' reads "rang", which cart does not have; did you mean "range"?`},
	{"facts:", "facts:\n  x: y\n  y: x", `4: fact "x" depends on itself (x → y → x); work it out from readings or memory`},
	{"facts:", "facts:\n  not: 1", `4: "not" cannot name a fact, because it already means something in expressions; choose another name`},
	{"not cart.bumped", "", `6: "clear" is empty; give it a value, or remove it`},
	{"not cart.bumped", "! cart.bumped", `6: a value starts with !, which YAML reads as a tag and drops; write 'not', or put the value in quotes`},
	{"not cart.bumped", "cart.range", `6: 'cart.range' is a number, not true or false; compare it with something, using == or <`},
	{"not cart.bumped", "[a]", `6: "clear" must be text, not a list or a map; put quotes around text that holds ": " or starts with a bracket`},
	{"actions:", "actions:\n  finish: {do: [cart.look]}", `8: "finish" is an answer that the model always has; give this action another name`},
	{"actions:", "actions:\n  a__b: {do: [cart.look]}", `8: "a__b" cannot name an action; use a few words of letters and digits, joined by single underscores`},
	{"actions:", "actions:\n  idle: {do: []}", `8: action "idle" has no steps; list at least one under 'do'`},
	{`== "far"`, `== "fra"`, `9: 'zone == "fra"' compares zone with "fra", which it never is; did you mean "far"?`},
	{"choices: [a, b], ", "", `11: parameter "to" needs exactly one of choices, from, flag and levels; the model picks from a list and cannot write free text, so write 'choices: [a, b]'`},
	{"[a, b]", "[a, b, a]", `11: "a" is listed twice; keep one`},
	{"choices: [a, b]", "from: cart.range", `11: 'cart.range' is a number; 'from' needs a list, or a map of values to their meanings`},
	{"[a, b]", "[a, dock]", `19: action "fetch" remembers "dock", which memory does not have; use one of a, b, trips`},
	{"[a, b]", "[a, trips]", "14: action \"fetch\" uses to \"trips\", which cart does not have; use one of a, b, dock\n" +
		`r.yaml:19: action "fetch" cannot remember that: trips holds a number, and "nothing" is not; keep to the kind of its first value`},
	{"[20, 60]", "[20]", `12: there are 1 values here; give at least 2`},
	{"[20, 60]", "[20, 160]", `15: action "fetch" uses speed 160, which cart does not allow; use a value from -100 to 100`},
	{"default: 20", "default: 5", `12: speed cannot be "5"; use one of 20, 60`},
	{", default: 20", "", `12: optional parameter "speed" has no default; add 'default:' with the value to use when none is called for`},
	{"cart.go:", "cart.goo:", `14: there is no operation "cart.goo"; did you mean "cart.go"?`},
	{`{to: "${to}"}`, `{too: "${to}"}`, `14: unknown key "too" in "cart.go"; did you mean "to"?`},
	{`{to: "${to}"}`, "{}", `14: cart.go needs "to"; write 'cart.go: {to: …}'`},
	{`{to: "${to}"}`, "dock", `14: cart.go takes its arguments by name; write 'cart.go: {to: …}'`},
	{`{to: "${to}"}`, "{to: a}\n        lasts: 1s", `15: cart.go ends by itself; remove 'lasts'`},
	{`cart.go: {to: "${to}"}`, "cart.lamp: {lit: true}\n        until: cart.bumped", `15: cart.lamp is over at once, and 'until' would not undo it; use 'pulse' if the device has it, or follow this step with a 'wait' that has the 'until'`},
	{"lasts: 2s", "lasts: 4s", `15: action "fetch" gives cart.drive the time "4s"; use one above zero and up to 3s, with its unit, like 500ms`},
	{"lasts: 2s", "lasts:", `16: "lasts" is empty; give it a value, or remove it`},
	{"until:", "untl:", `17: "untl" stands beside "cart.drive", where only until and lasts may; indent an argument further, or start another step with a dash`},
	{"  until:", "- until:", `17: this step has no operation; indent 'until' and 'lasts' to line up with the operation above, with no dash`},
	{"wait: 1s", "wait: 1", `18: action "fetch" gives wait the time "1"; use one above zero and up to 1h0m0s, with its unit, like 500ms`},
	{"wait: 1s", "wait", `18: this wait has no time; write it like 'wait: 500ms'`},
	{"wait: 1s", "[a]", `18: this step is empty or a list; write one operation after each dash`},
	{"trips + 1", "trips > 1", `19: action "fetch" remembers true or false as "trips", which holds a number; keep to the kind of its first value`},
	{"repeats: 2", "risk: write", `20: action "fetch" is destructive because cart.go moves, and 'risk' can only raise that; remove it`},
	{"repeats: 2", "gate: 0.89", `20: action "fetch" is destructive, which needs 0.9, and its own 'gate' can only raise that; remove it, or raise it`},
	{"[cart.buzz]", "[cart.go: {to: dock}]", `21: cart.go moves, and nothing may move after a stop; keep on_stop to lamps and buzzers`},
	{"[cart.buzz]", "[cart.buzz, wait: 2s]", `21: the on_stop steps take 4s; keep them within 3s`},
	{"goal: Clear the shelf.", "", `23: "clear" has no goal; add 'goal: what to achieve, in a sentence'`},
	{`zone != "near"`, "cart.bumped", `27: this rule reads cart, but rules read facts only, as the model does; make it a fact`},
	{"do: fetch", "do: fetsh", `27: "do" cannot be "fetsh"; did you mean "fetch"?`},
	{"do: fetch", "do: finish", `27: "do" cannot be "finish"; use one of fetch, escalate`},
	{"{to: a}", "{to: dock}", `27: to cannot be "dock"; use one of a, b`},
	{"{to: a}", "{}", `27: this rule does not say which to; add 'with: {to: …}'`},
	{"{steps: 5}", "{time: 10}", `28: "time" must be a time above zero with its unit, not "10"; write it like 500ms, 2s, 10m or 3d`},
	{"limits: {steps: 5}", "gate: {write: 70}", `28: "write" is 70; use a value from 0 to 1`},
	{"limits: {steps: 5}", "version: 2\nnew_key: 1", `28: this s1edge reads version 1 of the robot file, not 2; write 'version: 1', or update s1edge`},
	{"limits: {steps: 5}", "name: ../up", `28: "../up" cannot name a robot; set 'name:' to at most 50 letters, digits, spaces, dots, dashes and underscores`},
	{"limits: {steps: 5}", "model: {dialect: llama}", `28: "llama" is no dialect; use one of jev, openrouter, ollama, llama.cpp, openai`},
	{"limits: {steps: 5}", "model: {key_file: key}", "28: key_file has no url beside it, and a key goes only to its own host; add 'url:', or remove key_file and set TYPESAFE_API_KEY"},
	{"limits: {steps: 5}", "model: {key_file: key, key_env: KEY}", `28: key_env and key_file both name a key; remove one`},
	{"limits: {steps: 5}", "model: {key_file: $HOME/key}", `28: key_file takes a path, or ${CREDENTIALS_DIRECTORY}/NAME for one of systemd's credentials`},
	{"limits: {steps: 5}", "model: {key_file: key, url: 'mqtt://hub'}", `28: a model behind a broker needs no key here, since the bridge has it; remove key_file`},
	{"limits: {steps: 5}", "model: {key_env: sk-123}", `28: key_env is not the name of an environment variable; put the key in a variable, and its name here, as in MY_MODEL_KEY`},
	{"limits: {steps: 5}", "sim: {crat: {}}", `28: unknown key "crat" in "sim"; did you mean "cart"?`},
}

func TestOneSlipMakesOneMessageWithItsLineAndFix(t *testing.T) {
	for _, m := range mistakes {
		_, err := loadText(strings.Replace(sound, m.right, m.wrong, 1))
		if got, want := strings.ReplaceAll(fmt.Sprint(err), "`", "'"), "r.yaml:"+m.message; got != want {
			t.Errorf("with %q for %q:\n got %s\nwant %s", m.wrong, m.right, got, want)
		}
	}
}

func TestMistakesAreReportedTogether(t *testing.T) {
	_, err := loadText(strings.NewReplacer("steps: 5", "steps: 0", "not cart.bumped", "not cart.bump",
		"cart.go:", "cart.goo:", "[20, 60]", "[20, 160]", "do: fetch", "do: fetsh", "[cart.buzz]", "[cart.buz]").Replace(sound))
	var lines []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		lines = append(lines, strings.Split(line+":", ":")[1])
	}
	if got, want := strings.Join(lines, " "), "6 14 15 21 27 28"; got != want {
		t.Errorf("mistakes on lines %s, not %s:\n%v", got, want, err)
	}
}
