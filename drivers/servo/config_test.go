package servo_test

import (
	"strings"
	"testing"

	"s1edge/drivers/internal/testkit"
)

func TestOneSlipMakesOneMistakeWithAFix(t *testing.T) {
	for _, test := range []struct{ old, slip, want string }{
		{"channel: 0", "channel: 61", "0 to 15"},
		{"channel: 0", "channel: 15", "channel 15 is used by base already"},
		{"channel: 0, ", "", "base needs one output"},
		{"channel: 0", "channel: 0, pin: 12", "base needs one output"},
		{"channel: 0", "chanel: 0", `did you mean "channel"?`},
		{"pulse_us: [500, 2500], ", "", "pulse_us"},
		{"[500, 2500]", "[2500, 500]", "put the shorter pulse first"},
		{"[500, 2500]", "[500, 25000]", "400 to 2700"},
		{"[500, 2500]", "1500", "not a pair"},
		{"[-90, 90]", "[90, 90]", "under 10 apart"},
		{"[-90, 90]", "[-90, ~]", "not a pair"},
		{"[-50, 80]", "[-50, 120]", "-90 to 90"},
		{"base: -45", "base: -51", "use an angle from -50 to 80"},
		{"base: -45", "bass: -45", `did you mean "base"?`},
		{"base: -45", "base: -45, gripper: 0", "use grip and release"},
		{"pad: {", "none: {base: 1}, pad: {", `cannot be called "none"`},
		{"open: 60, ", "", "open"},
		{"open: 60", "open: 160", "0 to 100"},
		{"open: 60", "open: 21", "under 5 degrees apart"},
		{"speed: 90", "speed: 400", "1 to 180"},
		{"[home, far]", "[hom]", `did you mean "home"?`},
		{"[home, far]", "[]", "retreat_to is empty"},
		{"start: home", "start: hom", `did you mean "home"?`},
		{"block: pad", "block: pad, nut: pad", "both lie at"},
	} {
		spec, doc := configure(strings.Replace(onChip, test.old, test.slip, 1))
		if doc.Err() == nil {
			spec.Attach(doc.Root().Get("sim"), testkit.Board("pi4"), "arm")
		}
		if wantError(t, doc.Err(), test.want); doc.Mistakes() != 1 {
			t.Errorf("%q makes %d mistakes: %v", test.slip, doc.Mistakes(), doc.Err())
		}
	}
}

func TestMissingAndNeedlessPartsAreMistakes(t *testing.T) {
	const joint = "{pin: 12, pulse_us: [500, 2500], degrees: [-90, 90]}"
	for text, want := range map[string]string{
		"{joints: {}, poses: {a: {}}}":                                    "no joint for a pose to set",
		"{joints: {j: " + joint + "}, poses: {}}":                         "there are no poses",
		"{joints: {j: " + joint + "}}":                                    "poses",
		"{joints: {j: " + joint + "}, poses: {a: {j: 0}}, address: 0x41}": "no joint is on the PCA9685",
	} {
		_, doc := configure("device: " + text)
		wantError(t, doc.Err(), want)
	}
}

func TestTheWiringHasThePinsAndTheChip(t *testing.T) {
	spec, _ := configure(mixed)
	if w := spec.Wiring; len(w.Pins) != 1 || !w.Pins[0].PWM || w.Pins[0].At.Text() != "GPIO19" || len(w.I2C) != 1 || w.I2C[0].Address != 0x40 {
		t.Errorf("%+v", w)
	}
	if spec, _ := configure(onPins); len(spec.Wiring.I2C) > 0 {
		t.Error("an arm on pins claims an I2C address")
	}
}
