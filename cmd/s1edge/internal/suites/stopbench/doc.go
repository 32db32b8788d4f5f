// Package stopbench measures how soon a stop reaches a device:
//
//	go test ./cmd/s1edge/internal/suites/stopbench -run '^$' -bench Stop -benchtime 200x
//
// Each trial starts the released binary against an emulator on a pseudo-terminal,
// waits for full speed and then for a random time, and pulls the trigger. The
// clock starts just before the signal is sent or, for an interlock, just before
// the emulator writes the offending reading. It ends when the emulator has the
// stop: a cart's STOP line, or the write that holds an arm's joints where they
// were just read to be. An arm that has come to rest needs no such write, and
// then the first of the two reads that confirm this counts.
//
// After each trial of a signal or an interlock, a bare Go program is signalled
// to repeat that stop's bytes on the same port. x-bare is the ratio of the medians.
// A remote stop is timed from just before its publication on Mosquitto, and its
// bare program is a subscriber on the same broker.
//
// -bench FollowHalt compares a stop during `follow` with one during a move, and
// -bench FollowGoal times a policy's goal from the socket to the emulator.
//
// A pseudo-terminal has no baud rate, so the time on the wire and in a USB
// adapter is not in the figures. Trials overlap while they wait for full speed or
// for a missed heartbeat. No other process starts, stops or exits during a
// measurement, except during those of a frozen runtime.
package stopbench
