package console

import (
	"testing"

	"s1edge/runtime/action"
)

func TestEveryKindOfParameterIsDescribed(t *testing.T) {
	options := []action.Option{{Value: action.Text("low")}, {Value: action.Number(2)}}
	for want, param := range map[string]action.Param{
		"p: low | 2, when free":                      {Kind: action.KindChoices, Options: options, When: "free"},
		"p: low < 2":                                 {Kind: action.KindLevels, Options: options},
		"p: from camera.seen":                        {Kind: action.KindFrom, From: "camera.seen"},
		"p: true or false (optional, default false)": {Kind: action.KindFlag, Optional: true, Default: action.Flag(false)},
	} {
		param.Name = "p"
		if got := describeParam(param); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
