package driver_test

import (
	"math"
	"reflect"
	"testing"

	"s1edge/drivers/driver"
)

func TestAnUndeclaredEffectIsMotion(t *testing.T) {
	if effect := (driver.Operation{}).Effect; effect != driver.Moves || driver.Effect(9).String() != "moves" {
		t.Errorf("undeclared is %s, and unknown is %s", effect, driver.Effect(9))
	}
}

var (
	speed = driver.Arg{Name: "speed", Kind: driver.KindNumber, Min: -100, Max: 100}
	pose  = driver.Arg{Name: "pose", Kind: driver.KindText, OneOf: []string{"home", "2"}}
	lit   = driver.Arg{Name: "lit", Kind: driver.KindFlag}
	path  = driver.Arg{Name: "path", Kind: driver.KindList}
)

func TestAcceptConvertsWhereTheMeaningIsPlain(t *testing.T) {
	for _, test := range []struct {
		arg         driver.Arg
		given, want driver.Value
	}{
		{speed, driver.Number(-100), driver.Number(-100)},
		{speed, driver.Text(" 100"), driver.Number(100)},
		{pose, driver.Number(2), driver.Text("2")},
		{lit, driver.Text("On"), driver.Flag(true)},
		{lit, driver.Number(0), driver.Flag(false)},
		{path, driver.List([]string{"a"}), driver.List([]string{"a"})},
	} {
		if got, err := test.arg.Accept("cart", test.given); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s=%s gives %#v, %v", test.arg.Name, test.given, got, err)
		}
	}
}

func TestAcceptRefuses(t *testing.T) {
	for _, test := range []struct {
		arg   driver.Arg
		given driver.Value
		want  string
	}{
		{speed, driver.Number(100.5), "speed 100.5, which cart does not allow; use a value from -100 to 100"},
		{speed, driver.Text("-101"), "speed -101, which cart does not allow; use a value from -100 to 100"},
		{speed, driver.Number(math.NaN()), `speed "NaN", which is not a number; give cart a number`},
		{speed, driver.Flag(true), `speed "true", which is not a number; give cart a number`},
		{pose, driver.Text("hom"), `pose "hom", which cart does not have; did you mean "home"?`},
		{pose, driver.List([]string{"a", "b"}), `pose "a, b", which is not text; give cart text`},
		{lit, driver.Number(2), `lit "2", which is not true or false; give cart true or false`},
		{path, driver.Text("a"), `path "a", which is not a list; give cart a list`},
		{driver.Arg{Name: "unranged"}, driver.Number(1), "unranged 1, which cart does not allow; use a value from 0 to 0"},
	} {
		if _, err := test.arg.Accept("cart", test.given); err == nil || err.Error() != test.want {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
