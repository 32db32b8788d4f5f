package outside_test

import (
	"strings"
	"testing"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

const sound = `actions:
  heat:
    description: Heat a room.
    params:
      room: {from: rooms}
      mode: {choices: {eco: slowly, boost: at once}}
      fan: {flag: true}
      power: {levels: [low, high]}
      hours: {choices: [1, 2], optional: true, default: 8}
      scent: {choices: [pine, rose], optional: true, default: null}
  demolish:
    description: Pull a room down.
    risk: destructive
    params: {room: {from: rooms}}
guards:
  fire: {instructions: "Is there a fire?", criteria: null}
gate: {write: 0.7}
`

func declare(text string) (*outside.Space, error) {
	file, err := outside.Load("house.yaml", "house", func(string) ([]byte, error) { return []byte(text), nil })
	if err == nil {
		err = file.Declare()
	}
	return &file.Space, err
}

func TestAnActionIsWriteUnlessTheFileSaysMore(t *testing.T) {
	space, err := declare(sound)
	if err != nil {
		t.Fatal(err)
	}
	if space.Actions[0].Risk != action.Write || space.Actions[1].Risk != action.Destructive {
		t.Errorf("%+v", space.Actions)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, mistake := range []struct{ right, wrong, message string }{
		{"gate:", "gait:", `17: unknown key "gait"`},
		{"  heat:", "  finish:", `2: "finish" is an answer that the model always has`},
		{"    description: Heat a room.\n", "", `description`},
		{"risk: destructive", "risk: deadly", `13: `},
		{"risk: destructive", "risk: read\n    motion: true", `13: "demolish" is destructive because the file marks it as motion`},
		{"risk: destructive", "gate: 0.1", `13: "demolish" is write, which needs 0.7`},
		{"{flag: true}", "{instructions: Say.}", `7: parameter "fan" would need free text`},
		{"{flag: true}", "{flag: true, from: fans}", `7: parameter "fan" is of more than one kind`},
		{"fan:", "fan__speed:", `7: "fan__speed" cannot name a parameter`},
		{"[low, high]", "[low]", `8: there are 1 values here`},
		{"[1, 2]", "[1, 1]", `9: a value here is empty, or is listed twice`},
		{"  fire:", "  next_action:", `16: "next_action" cannot name a guard`},
		{"criteria: null", "stop_above: 1", `16: `},
		{"criteria: null", "type: score, criteria: [a, b], stop_above: 0.5", `16: stop_above is a probability of yes`},
		{"criteria: null", "type: choice", `a choice has 0 criteria`},
	} {
		_, err := declare(strings.Replace(sound, mistake.right, mistake.wrong, 1))
		if err == nil || !strings.Contains(err.Error(), "house.yaml:") || !strings.Contains(err.Error(), mistake.message) {
			t.Errorf("with %q: got %v, want %s", mistake.wrong, err, mistake.message)
		}
	}
}
