package protocol

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	long := strings.Repeat("x", MaxLine)
	got := new(Splitter).Split([]byte("a\nb\r\nc\r\r\n" + long + "\n" + long + "y\nd\nhalf"))
	want := []Line{{Text: "a"}, {Text: "b"}, {Text: "c"}, {Text: long}, {long, true}, {Text: "d"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestGarbled(t *testing.T) {
	for text, want := range map[string]bool{
		"21 °C\tok": false, "\x1b[1;32mOK\x1b[m\x1b[K": false, "a\xffb\x00READY": true, "OK\x7f": true, "\xc3°": true, "1\x1b[D0": true,
	} {
		if got := (Line{Text: text}).Plain().Garbled(); got != want {
			t.Errorf("%q: Garbled is %t", text, got)
		}
	}
}

// FuzzSplit checks that lines are bounded, and the same however the bytes arrive.
func FuzzSplit(f *testing.F) {
	f.Add([]byte("OK\r\nRANGE 5\r\xff\n"), uint8(3))
	f.Add([]byte(strings.Repeat("long", MaxLine)+"\nOK\n"), uint8(200))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var (
			splitter Splitter
			lines    []Line
		)
		for chunk := range slices.Chunk(data, int(size)+1) {
			lines = append(lines, splitter.Split(chunk)...)
		}
		if whole := new(Splitter).Split(data); !slices.Equal(lines, whole) || len(splitter.partial) > MaxLine {
			t.Errorf("in pieces it gives %v, and whole %v", lines, whole)
		}
		for _, line := range lines {
			if line.Text == "" || len(line.Text) > MaxLine || strings.ContainsAny(line.Text, "\r\n") {
				t.Errorf("%q is no line", line.Text)
			}
		}
	})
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
