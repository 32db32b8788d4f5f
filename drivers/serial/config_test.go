package serial_test

import (
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
)

func TestSpec(t *testing.T) {
	spec, _, err := load(booting...)
	if err != nil {
		t.Fatal(err)
	}
	if drive := spec.Operations[0]; drive.Effect != driver.Moves || drive.Lasts != 3*time.Second || drive.Args[0].Max != 100 {
		t.Errorf("drive is %+v", drive)
	}
	if bumper := spec.Readings[1]; bumper.Kind != driver.KindFlag || bumper.MaxAge != 200*ms {
		t.Errorf("bumper is %+v", bumper)
	}
	if spec.Port.Baud != 115200 || spec.Port.Boot != 2*time.Second || spec.Operations[2].Effect != driver.Switches {
		t.Errorf("the spec is %+v on %+v", spec, spec.Port)
	}
}

func TestEachMistakeIsNotedOnce(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"  stop: {send: STOP, expect: ^STOPPED}\n", "", "has no stop; add `stop: {send"},
		{"{send: STOP, expect: ^STOPPED}", "STOP", "must be a map"},
		{"send: STOP,", `send: "STOP\n",`, "holds a line ending"},
		{"send: STOP,", `send: "",`, "no text here"},
		{"send: STOP,", `send: "STOP ${x}",`, "only an operation takes"},
		{"^STOPPED", "^RANGE", "would confirm a stop too"},
		{"^STOPPED", "READY", "taken for a restart"},
		{"^HOMED", "^ERROR", "taken for an error"},
		{"^HOMED", "'(HOMED'", "missing closing )"},
		{"banner: READY", "banner: .*", "needs no text"},
		{"banner: READY", "baner: READY", `did you mean "banner"`},
		{"banner: READY", "line_ending: lfcr", "cannot be"},
		{"banner: READY", "timeout: 5ns", "from 1ms to 24h"},
		{"      lasts: 3s\n", "", "drive moves and has no end"},
		{"lasts: 3s", "lasts: 3", "with its unit"},
		{"expect: ^HOMED, ", "", "no reply to wait for"},
		{"effect: switches, send: BEEP", "effect: switch, send: BEEP", `did you mean "switches"`},
		{"{send: HOME, expect: ^HOMED, timeout: 20s}", "HOME", "must be a map"},
		{"DRIVE ${speed}", "DRIVE ${sped}", `did you mean "speed"`},
		{"DRIVE ${speed}", "DRIVE ${speed", "not closed"},
		{"DRIVE ${speed}", "DRIVE", "speed is never sent"},
		{"min: -100, ", "", "has no min"},
		{"min: -100", "min: 200", "swap them"},
		{"{type: flag}, font", "{type: bool}, font", "cannot be"},
		{"{max_length: 8}", "{type: text}", "has no max_length"},
		{"{max_length: 8}", "{max_length: 8, allow: ';'}", "could start another command"},
		{"{max_length: 8}", "{max_length: 8, allow: ' '}", "would add a field"},
		{"SHOW ${row} ${text}", "${text} ${row}", "could name any command"},
		{"[big, 8]", "[big, 'a;b']", "another field or command"},
		{"[big, 8]", "[]", "has no choices"},
		{`^RANGE (\d+)`, `^RANGE \d+`, "where the value is"},
		{"max_age: 300ms", "max_age: 50ms", "stale between polls"},
		{`send: "RANGE?", `, "", "nothing to ask with"},
		{`"RANGE?"`, "STOP", "each poll would stop the board"},
		{pollBumper, "    bumper: {match: 'B(.)'}\n", "has no max_age"},
		{"{range: 200}", "{rang: 200}", `did you mean "range"`},
		{"{range: 200}", "{range: far}", "give it a number"},
		{"{range: 200}", "{range: -5}", "does not read -5"},
		{"{range: 200}", "{range: {line: RANGE}}", "must hold the value"},
		{"times: speed", "times: sped", `did you mean "speed"`},
		{"rates: {range", "rates: {bumper", "has no rate"},
		{"home: {takes: 5s}", "beep: {rates: {range: {per_second: 1}}}", "over at once"},
		{"{takes: 5s}", "{sets: {range: far}}", "give it a number"},
		{"{takes: 5s}", "{reply: 'AT ${x}'}", `no argument "x"`},
	} {
		_, _, err := load(c.old, c.new)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("with %q for %q, got %v; want one mistake, with %q", c.new, c.old, err, c.want)
		}
	}
}

func TestTextKeepsToItsField(t *testing.T) {
	for _, c := range []struct {
		send, allow, text string
		fits              bool
	}{
		{"SAY ${text}", " !", "hi there!", true},
		{"SAY ${text}", "", "hi there", false},
		{"SET.${text}.ON", "", "a-b", true},
		{"SET.${text}.ON", "", "a.b", false},
	} {
		spec, _, err := loadText("base: {port: p, stop: {send: S}, operations: {say: {effect: switches, send: '" + c.send +
			"', args: {text: {max_length: 20, allow: '" + c.allow + "'}}}}}")
		if err != nil {
			t.Fatal(err)
		}
		if err := spec.Operations[0].Check(driver.Args{"text": driver.Text(c.text)}); (err == nil) != c.fits {
			t.Errorf("%q in %q: got %v", c.text, c.send, err)
		}
	}
}

func TestWithoutASimSectionTheWorldSaysSo(t *testing.T) {
	_, sim, err := load("sim:", "unused:")
	if err != nil {
		t.Fatal(err)
	}
	if world := sim.World(); !strings.HasPrefix(world, "at rest, range 0, bumper false (") || !strings.Contains(world, "`sim:`") {
		t.Errorf("the world is %q", world)
	}
}

func FuzzConfigure(f *testing.F) {
	f.Add(robot)
	f.Add("base: {stop: [], operations: {a: {args: {b: , c: [x]}, send: '${b}${'}}, readings: {r: {send: , match: '()'}}}")
	f.Fuzz(func(t *testing.T, text string) {
		spec, sim, err := loadText(text)
		if err == nil && (spec.Stop == "" || sim.World() == "") {
			t.Errorf("a sound file has the stop %q and the world %q", spec.Stop, sim.World())
		}
	})
}
