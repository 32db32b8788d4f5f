package outside

import (
	"context"
	"encoding/json"
	"errors"

	"s1edge/internal/child"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// A Handover is what a sentinel needs to stop an environment in the runtime's place.
type Handover struct {
	Kind  string          // picks the Takeover
	Plan  json.RawMessage // for that Takeover
	Child *Child          `json:"-"` // nil for a server that we did not start
}

// A Takeover returns the stop of an environment whose runtime is lost. child is
// nil if there was none.
type Takeover func(plan json.RawMessage, child *Child) func(context.Context) error

type sentinelPlan struct {
	Handover
	Name  string
	Stops bool
	Group int
}

// StartSentinel starts a sentinel that holds the child's pipes. args must make
// this program call RunSentinel.
func StartSentinel(space *Space, handover Handover, args []string) (*sentinel.Sentinel, error) {
	given, child := sentinelPlan{Handover: handover, Name: space.Name, Stops: space.Stops}, handover.Child
	if child != nil {
		given.Group = child.process.Group
	}
	plan, _ := json.Marshal(given) // its plan is JSON already
	started, err := sentinel.Start(sentinel.Config{Args: args, Plan: plan, Heartbeat: space.SentinelHeartbeat})
	if err != nil || child == nil {
		return started, err
	}
	if err := errors.Join(started.Hold("in", child.In), started.Hold("out", child.Out), started.Hold("errors", child.process.Stderr)); err != nil {
		started.Dismiss()
		return nil, err
	}
	return started, nil
}

// RunSentinel is the main function of such a sentinel. If the runtime is lost, it
// stops the environment, ends its process, and ends the trace.
func RunSentinel(takeovers map[string]Takeover, watch func(trace.Record)) error {
	watchdog, err := sentinel.Attach()
	if err != nil {
		return err
	}
	var given sentinelPlan
	if err := json.Unmarshal(watchdog.Plan, &given); err != nil {
		return err
	}
	loss := watchdog.Watch()
	if loss == nil {
		return nil
	}
	var adopted *Child
	if held := loss.Held; given.Group > 0 { // the methods of a nil file fail
		adopted = &Child{In: held["in"], Out: held["out"], process: child.Adopt(given.Group, held["errors"])}
		defer adopted.Close()
	}
	var targets []stop.Target
	if given.Stops {
		targets = []stop.Target{{Name: given.Name, Stop: takeovers[given.Kind](given.Plan, adopted)}}
	}
	return loss.Report(trace.StopOf(stop.All(loss.Cause, targets)), watch)
}

// PostSentinel is the old name of StartSentinel.
//
// Deprecated: use StartSentinel.
func PostSentinel(space *Space, handover Handover, args []string) (*sentinel.Sentinel, error) {
	return StartSentinel(space, handover, args)
}

// KeepWatch is the old name of RunSentinel.
//
// Deprecated: use RunSentinel.
func KeepWatch(takeovers map[string]Takeover, watch func(trace.Record)) error {
	return RunSentinel(takeovers, watch)
}
