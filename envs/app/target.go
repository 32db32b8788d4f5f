package app

import (
	"context"

	"s1edge/envs/settings"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
)

// A Target is what an App drives: a Robot or an Outside. Loading one opens and starts nothing.
type Target interface {
	// Settings may be changed until the target is opened.
	Settings() *settings.Settings
	// Task returns the task of a name, or the first if that is empty.
	Task(name string) (env.Task, error)

	rules(task env.Task) rules.Policy
	// simulated reports whether nothing real is behind it, so that the rules may stand in for a model.
	simulated() bool
	// open takes control, and returns the target's part of a supervisor's Config.
	open(ctx context.Context, a *App) (supervise.Config, *sentinel.Sentinel, error)
	// notes are for the header of the next run.
	notes() []string
}
