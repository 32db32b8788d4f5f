package policy

import (
	"encoding/json"
	"io"
	"maps"
	"math"
)

// A Script stands in for a policy in a simulation. It has the goals of each task, in order.
type Script map[string][]Joints

// Play speaks as a policy until the connection ends. It sends each goal until the
// joints have come to rest, and `done` after the last, or at once for a task that it lacks.
func (script Script) Play(conn io.ReadWriter) {
	const restingLines, resting = 15, 0.3 // longer than a release is put off
	var (
		in, out      = json.NewDecoder(conn), json.NewEncoder(conn)
		goal, rested Joints // goal is nil between steps
		left         []Joints
		lines        int
	)
	for {
		var state State
		if in.Decode(&state) != nil {
			return
		}
		if !state.Following {
			goal = nil
			continue
		} else if goal == nil {
			goal, left, lines = Joints{}, script[state.Task], 0
		}
		for name, angle := range state.Joints {
			if math.Abs(angle-rested[name]) > resting {
				rested, lines = state.Joints, 0
			}
		}
		if lines++; lines > restingLines && len(left) > 0 {
			left, lines = left[1:], 0
		}
		if state.Seq%2 == 1 {
			continue // about 30 Hz, as is usual
		}
		line := map[string]any{"seq": state.Seq, "done": true}
		if len(left) > 0 {
			maps.Copy(goal, left[0])
			line = map[string]any{"seq": state.Seq, "joints": goal}
		}
		_ = out.Encode(line) // the next read fails too
	}
}
