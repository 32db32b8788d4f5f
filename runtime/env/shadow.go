package env

import (
	"context"
	"slices"

	"s1edge/runtime/action"
)

// Shadow returns an environment that is observed and rechecked like e, and is
// never made live, acted on or stopped.
func Shadow(e Environment) Environment { return shadow{e} }

type shadow struct{ Environment }

func (s shadow) Describe() Description {
	about := s.Environment.Describe()
	about.Shadow = true
	about.Notes = append(slices.Clip(about.Notes), "shadow run: the readings, the model and the gate are at work, and nothing is carried out")
	return about
}

func (s shadow) Safety() Safety { return Safety{Interlocks: s.Environment.Safety().Interlocks} }

func (shadow) Enable(context.Context) error { return nil }

func (s shadow) Recheck(ctx context.Context, call action.Call) (Execute, error) {
	_, err := s.Environment.Recheck(ctx, call)
	return func(context.Context) (Result, error) {
		return Result{Text: "not carried out, since this is a shadow run"}, nil
	}, err
}
