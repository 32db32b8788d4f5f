package action_test

import (
	"encoding/json"
	"math"
	"testing"

	"s1edge/runtime/action"
)

func TestFieldsKeepTheirOrderAndTypes(t *testing.T) {
	var fields action.Fields
	if err := json.Unmarshal([]byte(`{"z": 20.0, "a": "20", "m": [true, "\u00e9"], "n": null}`), &fields); err != nil {
		t.Fatal(err)
	}
	if fields.Get("z") != action.Number(20) || fields.Get("a") != action.Text("20") || !fields.Get("n").IsNull() {
		t.Errorf("%v", fields)
	}
	if got, _ := json.Marshal(fields); string(got) != `{"z":20,"a":"20","m":[true,"é"],"n":null}` {
		t.Errorf("%s", got)
	}
	if err := json.Unmarshal([]byte(`[1]`), &fields); err == nil {
		t.Error("a list was taken for an object")
	}
}

func TestEqualNumbersAreEqualValues(t *testing.T) {
	if action.Number(math.Copysign(0, -1)) != action.Number(0) {
		t.Error("-0 differs from 0")
	}
	if !action.Number(math.NaN()).IsNull() || !action.Number(math.Inf(1)).IsNull() {
		t.Error("a number that is not finite has a value")
	}
}

func TestACallReadsAsItIsWritten(t *testing.T) {
	call := action.Call{Action: "pick", Params: action.Fields{
		{Name: "pad", Value: action.Text("左 <1>")}, {Name: "speed", Value: action.Number(2.5)}, {Name: "soft", Value: action.Flag(true)},
	}}
	if got := call.String(); got != "pick(pad=左 <1>, speed=2.5, soft=true)" {
		t.Error(got)
	}
}

func TestADefaultMatchesOnlyWhereItIsOffered(t *testing.T) {
	param := action.Param{Name: "note", Default: action.Text("none"), Options: []action.Option{{Value: action.Text("gift")}}}
	call := action.Call{Action: "ship", Params: action.Fields{{Name: "note", Value: param.Default}}}
	for _, param.Optional = range []bool{false, true} {
		if _, err := (action.Offers{{Name: "ship", Params: []action.Param{param}}}).Match(call); (err == nil) != param.Optional {
			t.Errorf("optional %t: %v", param.Optional, err)
		}
	}
}
