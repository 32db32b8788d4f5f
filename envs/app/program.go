// Package app opens a robot, or an outside environment, with all that a safe run
// needs: its sentinel, its claims, its model, its supervisor and its trace.
package app

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/envs/mcp"
	"s1edge/envs/outside"
	"s1edge/envs/process"
	"s1edge/envs/robot"
	"s1edge/runtime/trace"
)

// A Program is this process. Everything is opened through it, so that no robot is without its sentinel.
type Program struct{ drivers []driver.Driver }

// Init must come first in main, with any drivers that are not built in. The sentinel is
// a second process of the same program, and in that one Init does not return.
func Init(drivers ...driver.Driver) Program {
	if !IsSentinel() {
		return Program{drivers}
	}
	err := RunSentinel(func(record trace.Record) {
		line, _ := trace.Encode(record) // stops and ends always encode
		_, _ = os.Stderr.Write(line)
	}, drivers...)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
	return Program{}
}

// The arguments that a sentinel is started with.
const (
	sentinelArg = "sentinel"
	outsideArg  = "--outside"
)

// IsSentinel reports whether this process was started as a sentinel.
func IsSentinel() bool { return len(os.Args) > 1 && os.Args[1] == sentinelArg }

// RunSentinel is what Init does in a sentinel, for a program that shows the records of its stop in its own way.
func RunSentinel(watch func(trace.Record), drivers ...driver.Driver) error {
	if slices.Contains(os.Args, outsideArg) {
		return outside.RunSentinel(map[string]outside.Takeover{process.Kind: process.TakeOver, mcp.Kind: mcp.TakeOver}, watch)
	}
	return robot.RunSentinel(watch, drivers...)
}

// Drivers returns those that were given to Init.
func (p Program) Drivers() []driver.Driver { return p.drivers }

// TracesIn returns the folder of the traces in a state folder.
func TracesIn(state string) string { return filepath.Join(state, "traces") }

// StateDir is where memory and traces are kept.
func StateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "s1edge"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for traces and memory: %w; set HOME or XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", "s1edge"), nil
}
