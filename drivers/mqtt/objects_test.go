package mqtt_test

import (
	"fmt"
	"strings"
	"testing"
)

func withObjects(t *testing.T, test func(see func(payload, want string), r *rig)) {
	withRig(t, "seen: {topic: t, type: objects, resolution: 2, max_age: 1s}", func(_ *testing.T, r *rig) {
		r.connect("{}")
		test(func(payload, want string) {
			t.Helper()
			r.say("t", payload)
			r.wantValue("seen", want)
		}, r)
	})
}

func TestABadCoordinateMakesItsObjectUnknownAndNeverZero(t *testing.T) {
	for _, bad := range []string{`{"x": 1}`, `{"x": 1, "y": null}`, `{"x": "1", "y": 2}`, `{"x": NaN, "y": 2}`, `{"x": 1, "y": -Infinity}`,
		`{"x": 1e999, "y": 2}`, `{"x": 1, "y": 2, "z": true}`, `{"x": 1, "y": 2, "yaw": null}`, `[1, 2]`, `null`} {
		withObjects(t, func(see func(string, string), r *rig) {
			see(`{"NaN": {"x": 5, "y": 6}, "b": {"x": 1, "y": 2}}`, "map[NaN:map[x:5 y:6] b:map[x:1 y:2]]")
			see(`{"NaN": {"x": 5, "y": 6}, "b": `+bad+`}`, "map[NaN:map[x:5 y:6] b:map[]]")
			if r.last("seen").Value.Objects["b"] != nil {
				t.Errorf("%s is known", bad)
			}
		})
	}
}

func TestNamesAreBounded(t *testing.T) {
	for payload, want := range map[string]string{
		`[{"x": 1, "y": 2}]`:            "`name` is missing",
		`{" ": {}}`:                     "plain text",
		`{"a\u001b[2J": {}}`:            "plain text",
		`{"a\u202eb": {}}`:              "plain text",
		`[{"name": "a", "unit": "px"}]`: "is in pixels",
		`"none"`:                        "where objects should be",
		fmt.Sprintf(`{%q: {}}`, strings.Repeat("n", 65)):                   "1 to 64 bytes",
		"[" + strings.Repeat(`{"name": "a"},`, 64) + `{"name": "a"}` + "]": "over 64 objects",
	} {
		withObjects(t, func(_ func(string, string), r *rig) {
			r.say("t", payload)
			r.wantUnknown("seen", want, false)
		})
	}
}

func TestJitterChangesNoValue(t *testing.T) {
	withObjects(t, func(see func(string, string), _ *rig) {
		const first = "map[a:map[x:100 y:0 yaw:89]]"
		see(`{"a": {"x": 100, "y": 0, "yaw": 89}}`, first)
		see(`{"a": {"x": 101.2, "y": -1, "yaw": -89}}`, first)
		see(`{}`, "map[]")
		see(`{"a": {"x": 98.5, "y": 1, "yaw": 86}}`, first)
		see(`{"a": {"x": 102, "y": 0, "yaw": 89}}`, "map[a:map[x:102 y:0 yaw:89]]")
		see(`{"a": {"x": 102, "y": 0, "yaw": 80}}`, "map[a:map[x:102 y:0 yaw:80]]")
	})
}

func TestObjectsOfOneNameKeepTheirNumbers(t *testing.T) {
	at := func(xs ...int) string {
		var records []string
		for _, x := range xs {
			records = append(records, fmt.Sprintf(`{"name": "cup", "x": %d, "y": 0}`, x))
		}
		return "[" + strings.Join(records, ",") + "]"
	}
	withObjects(t, func(see func(string, string), _ *rig) {
		see(at(100, 300), "map[cup:map[x:100 y:0] cup 2:map[x:300 y:0]]")
		see(at(310, 100), "map[cup:map[x:100 y:0] cup 2:map[x:310 y:0]]")
		see(at(290), "map[cup 2:map[x:290 y:0]]")
		see(at(500, 290, 100), "map[cup:map[x:100 y:0] cup 2:map[x:290 y:0] cup 3:map[x:500 y:0]]")
	})
	withObjects(t, func(see func(string, string), _ *rig) {
		see(at(100, 300), "map[cup:map[x:100 y:0] cup 2:map[x:300 y:0]]") // the second is a ghost
		see(at(100), "map[cup:map[x:100 y:0]]")
		see(at(290), "map[cup:map[x:290 y:0]]")
	})
	withObjects(t, func(see func(string, string), _ *rig) {
		see(`{"a": {"x": 1, "y": 0}, "a": {"x": 50, "y": 0}, "a 2": {"x": 99, "y": 0}}`, "map[a:map[x:1 y:0] a 2:map[x:99 y:0] a 3:map[x:50 y:0]]")
	})
}
