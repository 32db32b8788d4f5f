package lines

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	long := strings.Repeat("x", MaxLength)
	got := new(Splitter).Split([]byte("a\nb\r\nc\r\r\n" + long + "\n" + long + "y\nd\nhalf"))
	want := []Line{{Text: "a"}, {Text: "b"}, {Text: "c"}, {Text: long}, {long, true}, {Text: "d"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzSplit checks that lines are bounded, and the same however the bytes arrive.
func FuzzSplit(f *testing.F) {
	f.Add([]byte("OK\r\nRANGE 5\r\xff\n"), uint8(3))
	f.Add([]byte(strings.Repeat("long", MaxLength)+"\nOK\n"), uint8(200))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		var (
			splitter Splitter
			lines    []Line
		)
		for chunk := range slices.Chunk(data, int(size)+1) {
			lines = append(lines, splitter.Split(chunk)...)
		}
		if whole := new(Splitter).Split(data); !slices.Equal(lines, whole) || len(splitter.partial) > MaxLength {
			t.Errorf("in pieces it gives %v, and whole %v", lines, whole)
		}
		for _, line := range lines {
			if line.Text == "" || len(line.Text) > MaxLength || strings.ContainsAny(line.Text, "\r\n") {
				t.Errorf("%q is no line", line.Text)
			}
		}
	})
}
