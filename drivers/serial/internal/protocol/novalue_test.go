package protocol

import (
	"strings"
	"testing"
)

func TestWithoutValue(t *testing.T) {
	const climate = `^T=(\d+\.\d+) | ^T=\d+\.\d+ H=(\d+\.\d+)`
	for _, c := range []struct{ patterns, line, want string }{ // the readings are a and b
		{`^RANGE (\d+)`, "RANGE 20", ""},
		{`^RANGE (\d+)`, "RANGE nan", "a"},
		{`^RANGE (\d+)`, "RANGE -1", "a"},
		{`^RANGE (\d+)`, "RANGE", "a"},
		{`^RANGE (\d+) cm`, "RANGE out of range", "a"},
		{`^RANGE (\S+)`, "RANGE inf", "a"},
		{`(?i)^(?:range|dist):\s*(\d+)`, "Dist: timeout", "a"},
		{`^RANGE (\d+)`, "RANGE ?", ""}, // the query's echo
		{`^RANGE (\d+)`, "RANGEFINDER up", ""},
		{`^T(\d+)`, "Tovf", "a"},
		{`^T(\d+)`, "Task started", ""},
		{`^(\d+)`, "NaN", "a"},
		{`^(\d+)`, "INFO started", ""},
		{`^(\d+)cm`, "nancm", "a"},
		{`^\w+ (\d+)`, "wifi connected", ""},
		{`"range":(\d+)`, `{"range":null,"ok":1}`, "a"},
		{`^(?:A=(\d+)|B=\d+)`, "B=3", ""},
		{`^TEMP (\d+) | ^TEMP LIMIT (\d+)`, "TEMP LIMIT 80", ""},
		{`T=(\d+) | H=(\d+)`, "T=21 H=err", "b"},
		{`^S (\d+) | ^S \w+ (\d+)`, "S nan 4", "a"},
		{climate, "T=21.0 H=nan", "b"},
		{climate, "T=nan H=40.0", "ab"},
	} {
		p := &Protocol{Polls: []*Poll{{Send: "RANGE ?"}}}
		for i, expression := range strings.Split(c.patterns, " | ") {
			r := &Reading{Match: compile(t, expression)}
			r.Name, r.shape = "ab"[i:i+1], shapeOf(r.Match)
			p.Readings = append(p.Readings, r)
		}
		got := ""
		for _, r := range p.WithoutValue(p.Readings, c.line) {
			got += r.Name
		}
		if got != c.want {
			t.Errorf("under %#q, %q leaves %q without a value, want %q", c.patterns, c.line, got, c.want)
		}
	}
}
