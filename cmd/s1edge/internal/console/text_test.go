package console

import "testing"

func TestLineSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for text, want := range map[string]string{
		"plain 'text', 赤い": "plain 'text', 赤い",
		"a\nb\r\tc":        `a\nb\r\tc`,
		"\x1b[2J\x7f":      `\x1b[2J\x7f`,
		"\u009b\u202e":     `\u009b\u202e`,
		"\x9b":             "\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLinesKeepsLineEnds(t *testing.T) {
	if got, want := Lines("a\x1b\n\tb"), "a\\x1b\n  b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProbabilityNeverRoundsUp(t *testing.T) {
	for p, want := range map[float64]string{0: "0.00", 0.29: "0.29", 0.57: "0.57", 0.8999: "0.899", 0.9: "0.90", 0.99999: "0.999", 1: "1.00"} {
		if got := probability(p); got != want {
			t.Errorf("probability(%v) = %s, want %s", p, got, want)
		}
	}
}
