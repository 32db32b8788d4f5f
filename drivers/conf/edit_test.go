package conf_test

import (
	"strings"
	"testing"

	"s1edge/drivers/conf"
)

func TestSetChangesNothingElse(t *testing.T) {
	// In each case «a|b» is a before and b after.
	for name, marked := range map[string]string{
		"on one line":          "arm:\n  poses: # ° \n    é: {x: 0}\n    bin: {y: «7|-2», x:  «'3'|1.5»}  # é\n",
		"as a block":           "arm:\n  poses:\n    bin:\n      x: «0|1.5» # one\n\n      y: «0|-2»\n",
		"a new one":            "arm:\n  poses:\n    home: {x: 0} # first\n«|    bin: {x: 1.5, y: -2}\n»\n  # next\n  speed: 9\n",
		"after a wrapped one":  "arm:\n  poses:\n    home: {\n      x: 0\n    }\n«|    bin: {x: 1.5, y: -2}\n»  speed: 9\n",
		"with no last newline": "arm:\n  poses:\n    home: {x: 0}«|\n    bin: {x: 1.5, y: -2}\n»",
		"in a flow map":        "arm: {poses: {home: {x: 0}«|, bin: {x: 1.5, y: -2}» }, speed: 9}\n",
		"in an empty map":      "arm: {poses: {«|bin: {x: 1.5, y: -2}»}}\n",
		"under an empty key":   "arm:\n  poses: # none yet\n«|    bin: {x: 1.5, y: -2}\n»  speed: 9\n",
		"with no poses at all": "arm:\n  speed: 9\n«|  poses:\n    bin: {x: 1.5, y: -2}\n»other: 1\n",
		"over an alias":        "arm:\n  poses:\n    home: &h {x: 0, y: 0}\n    bin: «*h|{<<: *h, x: 1.5, y: -2}»\n",
		"beside a merge":       "arm:\n  poses:\n    home: &h {x: 0, y: 0}\n    bin: {<<: *h, y: «4|-2, x: 1.5»}\n",
		"beside a number":      "arm:\n  poses:\n    1: {x: 0}\n«|    bin: {x: 1.5, y: -2}\n»",
		"as JSON":              `{"arm": {"poses": {"bin": {"x": «0|1.5», "y": «0|-2»}}}}`,
	} {
		var before, after string
		for i, part := range strings.FieldsFunc(marked, func(r rune) bool { return r == '«' || r == '»' }) {
			old, changed, _ := strings.Cut(part, "|")
			if before += old; i%2 == 0 {
				changed = old
			}
			after += changed
		}
		for _, save := range []func(string) string{strings.Clone, func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }} {
			got, err := conf.Set([]byte(save(before)), []string{"arm", "poses", "bin"}, []conf.Setting{{Key: "x", Value: "1.5"}, {Key: "y", Value: "-2"}})
			if err != nil || string(got) != save(after) {
				t.Errorf("%s: %q (%v), want %q", name, got, err, save(after))
			}
		}
	}
}

func TestSetKeepsANameAsText(t *testing.T) {
	for _, name := range []string{"a: b # c", "it's", "null", "12", "}", "*x"} {
		data := []byte("poses:\n  home: {x: 0}\n")
		for _, value := range []string{"1", "2"} {
			data, _ = conf.Set(data, []string{"poses", name}, []conf.Setting{{Key: "x", Value: value}})
		}
		poses := conf.Load("r.yaml", func(string) ([]byte, error) { return data, nil }).Root().Get("poses")
		if len(poses.Entries()) != 2 || poses.Get(name).Get("x").Text() != "2" {
			t.Errorf("%s: %q", name, data)
		}
	}
}
