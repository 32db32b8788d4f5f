package protocol

import (
	"testing"
)

func TestGarbled(t *testing.T) {
	for text, want := range map[string]bool{
		"21 °C\tok": false, "\x1b[1;32mOK\x1b[m\x1b[K": false, "a\xffb\x00READY": true, "OK\x7f": true, "\xc3°": true, "1\x1b[D0": true,
	} {
		if got := (Line{Text: text}).Plain().Garbled(); got != want {
			t.Errorf("%q: Garbled is %t", text, got)
		}
	}
}

func compile(t *testing.T, expression string) *Pattern {
	t.Helper()
	pattern, err := Compile(expression)
	if err != nil {
		t.Fatal(err)
	}
	return pattern
}

func TestExample(t *testing.T) {
	for expression, want := range map[string]string{
		`^OK$`: "OK", `^T=(-?\d+\.\d{2})`: "T=0.00", `^(DONE|FAILED) .*`: "DONE ", `^ok\s+[^,]+`: "ok 0", `.*`: "OK", `a^b`: "",
	} {
		if got := compile(t, expression).Example(); got != want {
			t.Errorf("%#q has the example %q, want %q", expression, got, want)
		}
	}
}

func TestOverlaps(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{`^OK`, `^OK (\d+)`, true},
		{`^OK$`, `^OK (\d+)`, false},
		{`OK`, `RANGE (\d+)`, false},
		{`^(\d+)$`, `^(-?\d+\.?\d*)`, true},
		{`^(OK|DONE)`, `^(FINE|DONE)`, true},
		{`^[AB] (\d)`, `^[BC] (\d)`, true},
		{`(\d+)`, `^RANGE (\d+)`, true},
	} {
		if a, b := compile(t, c.a), compile(t, c.b); a.Overlaps(b) != c.want || b.Overlaps(a) != c.want {
			t.Errorf("%#q and %#q: want an overlap to be %t", c.a, c.b, c.want)
		}
	}
}
