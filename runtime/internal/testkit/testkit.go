// Package testkit is what the tests of several packages share.
package testkit

import (
	"testing"
	"time"

	"s1edge/runtime/broker/brokertest"
)

// Await returns the next value from events, and fails the test if none comes.
func Await[T any](t testing.TB, events <-chan T) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-time.After(brokertest.Patience):
		t.Fatal("what was awaited did not happen")
	}
	return event
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
