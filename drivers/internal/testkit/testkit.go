// Package testkit is the set-up that the drivers' own tests share.
package testkit

import (
	"io"
	"slices"
	"strings"
	"testing"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/port/porttest"
)

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// WantError wants an error that holds each of parts.
func WantError(t *testing.T, err error, parts ...string) {
	if t.Helper(); err == nil || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Errorf("got the error %v, want one with %q", err, parts)
	}
}

// Parse reads text as the file robot.yaml.
func Parse(text string) *conf.Document {
	return conf.Load("robot.yaml", func(string) ([]byte, error) { return []byte(text), nil })
}

// Board returns an emulated board of that name.
func Board(name string) *boardsim.Board {
	board, _ := boards.Named(name)
	return boardsim.New(board)
}

// Plug returns a wire with an emulator's Serve at its far end, until the test ends.
func Plug(t *testing.T, serve func(io.ReadWriter) error) *porttest.Wire {
	wire := porttest.NewWire()
	go serve(wire.Device()) //nolint:errcheck // it ends with the unplug
	t.Cleanup(wire.Unplug)
	return wire
}
