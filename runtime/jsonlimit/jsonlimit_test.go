package jsonlimit_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"s1edge/runtime/jsonlimit"
)

func TestTheLimitsHoldWholeAndInPieces(t *testing.T) {
	list := func(n int) string { return "[" + strings.Repeat("1,", n-1) + "1]" }
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	const values, levels = "100000 keys and values", "200 levels"
	for name, test := range map[string]struct{ text, limit string }{
		"a full list":          {list(100_000), ""},
		"one more":             {list(100_001), values},
		"keys count":           {"{" + strings.Repeat(`"a":1,`, 50_000) + `"a":1}`, values},
		"two messages":         {list(100_000) + "\n" + list(100_000), ""},
		"one on many lines":    {strings.ReplaceAll(list(100_001), ",", ",\n"), values},
		"full depth":           {nested(200), ""},
		"one deeper":           {nested(201), levels},
		"closed first":         {strings.Repeat("]", 500) + nested(201), levels},
		"text":                 {`["\"` + strings.Repeat("[{,:", 100_000) + `"]`, ""},
		"after a backslash":    {`["\\",` + nested(200), levels},
		"after an event's tag": {"id: \"\ndata: " + nested(201), levels},
	} {
		_, streamed := io.ReadAll(jsonlimit.Reader(io.NopCloser(iotest.OneByteReader(strings.NewReader(test.text)))))
		for _, err := range []error{jsonlimit.Check([]byte(test.text)), streamed} {
			if errors.Is(err, jsonlimit.ErrExceeded) != (test.limit != "") || !strings.Contains(fmt.Sprint(err), test.limit) {
				t.Errorf("%s: %v, want %q", name, err, test.limit)
			}
		}
	}
}
