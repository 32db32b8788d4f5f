package rig

import (
	"testing"

	"s1edge/drivers/serial/serialsim"
)

// StationaryCart edits the cart example so that it stays where the test puts it,
// and only a stop ends its drive.
var StationaryCart = []Edit{{"lasts: 3s", "lasts: 1h"}, {"per_second: -1.5", "per_second: 0"}}

// CartTimeouts edits how long the cart example waits for a reply, and how long a
// reading lasts. Long ones keep a busy machine from passing for a silent board.
func CartTimeouts(reply, reading string) []Edit {
	return []Edit{{"baud: 115200", "timeout: " + reply}, {"max_age: 300ms", "max_age: " + reading}, {"max_age: 200ms", "max_age: " + reading}}
}

// NextLine delivers the first line of a kind that a board receives from now on.
func NextLine(t testing.TB, board *serialsim.Board, kind serialsim.Kind) <-chan serialsim.Line {
	heard := make(chan serialsim.Line, 1)
	t.Cleanup(board.Observe(func(line serialsim.Line) {
		if line.Kind == kind {
			select {
			case heard <- line:
			default:
			}
		}
	}))
	return heard
}
