package loop

import "s1edge/runtime/action"

// longestCycle is the most actions in a cycle that counts as being stuck.
const longestCycle = 4

// repeats notices a run that goes round in circles. A move is an action with
// the facts that it was picked on, so an action that changes the facts for good
// is never a repeat.
type repeats struct {
	last [longestCycle]action.Value // the latest moves, newest first
	// matches[n] counts the moves in a row that equal the one n+1 before them.
	matches [longestCycle]int
}

// stuck reports whether call would complete a cycle for one time more than allowed.
func (r repeats) stuck(facts action.Fields, call action.Call, allowed int) bool {
	r.add(facts, call) // to a copy
	for n, matches := range r.matches {
		if rounds := 1 + matches/(n+1); rounds > max(allowed, 1) {
			return true
		}
	}
	return false
}

func (r *repeats) add(facts action.Fields, call action.Call) {
	move := append(action.Fields{{Name: call.Action, Value: call.Params.Object()}}, facts...).Object()
	for n, earlier := range r.last {
		if earlier == move {
			r.matches[n]++
		} else {
			r.matches[n] = 0
		}
	}
	copy(r.last[1:], r.last[:])
	r.last[0] = move
}
