package app

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"s1edge/envs/settings"
	"s1edge/runtime/dashboard"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/homeassistant"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
	"s1edge/runtime/uplink"
)

// Options say how a target is run. With none set, it runs one task under the model of its settings.
type Options struct {
	Serve   bool // it will take tasks from supervisors, through App.Serve
	Handoff bool // where the model gives up, wait for a person; Serve implies it
	Auto    bool // with Serve: start in automatic mode, unless the robot's permission for that has been withdrawn
	Shadow  bool // ask the model and apply the gate, and carry nothing out
	ByHand  bool // a person will give the calls, through App.RunByHand, so no model is needed

	Model     model.Model // takes the place of the one in the settings
	NeedModel bool        // do not let the rules stand in for one that is not set up, even in a simulation

	Version      string           // of the program, for the status and the traces
	StateDir     string           // for memory and traces; empty is StateDir()
	TracePath    string           // empty is a new file in the state folder for each run
	Dashboard    dashboard.Config // served if its Listen is set
	SentinelArgs []string         // more arguments for the sentinel's process

	// These may be nil, and must not block.
	Watch func(record trace.Record, line []byte)       // is given each record of a run
	Ended func(outcome loop.Outcome, tracePath string) // is told of each run's end
	Log   func(topic, text string)                     // is told the dashboard's address, news of the broker, and a stop by Close that fails
}

// An App is a target that is wired to its sentinel, its model, its supervisors and its traces.
type App struct {
	options        Options
	target         Target
	model          Model
	hand           loop.Hand // in its place
	env            env.Environment
	sentinel       *sentinel.Sentinel // nil where there is none
	supervisor     *supervise.Supervisor
	keeps, serving bool          // with both, the sentinel goes on watching between runs
	wired          chan struct{} // closed once there is a supervisor, or never will be
	working        atomic.Int32  // calls of Run and Serve that have not returned; one that panics never does

	// Devices close first, so that a slow network does not keep them from their next controller.
	closeDevices, closeNetwork []func()
}

// Open claims a target's devices and starts its sentinel. Nothing moves until a task is run.
func Open(ctx context.Context, target Target, options Options) (*App, error) {
	if options.Log == nil {
		options.Log = func(string, string) {}
	}
	options.SentinelArgs = append([]string{sentinelArg}, options.SentinelArgs...)
	a := &App{options: options, target: target, wired: make(chan struct{})}
	err := a.wire(ctx)
	if close(a.wired); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *App) wire(ctx context.Context) (err error) {
	o, file := &a.options, a.target.Settings()
	if IsSentinel() { // it would start a sentinel of its own, and so on for ever
		return errors.New("this process is a sentinel; call app.Init first in main")
	}
	if o.StateDir == "" {
		if o.StateDir, err = StateDir(); err != nil {
			return err
		}
	}
	if !o.ByHand && o.Model == nil {
		if a.model, err = OpenModel(file, a.target.simulated(), o.NeedModel); err != nil {
			return err
		}
		a.closeNetwork = append(a.closeNetwork, a.model.Close)
	}
	var config supervise.Config
	if config, a.sentinel, err = a.target.open(ctx, a); err != nil {
		return err
	}
	config.Gate, config.Prepare, config.Heartbeat = file.Gate, a.prepare, file.Heartbeat
	config.Version, config.FileSHA256 = o.Version, file.SHA256
	config.Serve, config.Handoff = o.Serve, o.Serve || o.Handoff
	if o.Shadow {
		config.Env = env.Shadow(config.Env)
	}
	a.env, a.supervisor, a.keeps = config.Env, supervise.New(config), config.Unattended.Beat != nil
	return a.connectSupervisors()
}

func (a *App) connectSupervisors() error {
	if a.options.Dashboard.Listen != "" {
		if a.sentinel != nil {
			a.options.Dashboard.Health = a.sentinel.Err
		}
		server, err := dashboard.ForRobot(a.options.Dashboard, a.supervisor, TracesIn(a.options.StateDir))
		if err != nil {
			return err
		}
		a.closeNetwork = append(a.closeNetwork, server.Close)
		a.options.Log("dashboard", server.URL)
	}
	if access := a.target.Settings().Broker; access.URL != "" {
		link, err := uplink.Connect(access, a.supervisor, func(news string) { a.options.Log("broker", news) })
		if err != nil {
			return err
		}
		a.closeNetwork = append(a.closeNetwork, link.Close)
	}
	if file := a.target.Settings(); file.HomeAssistant && file.Broker.URL != "" {
		link, err := homeassistant.Connect(file.Broker, a.supervisor, file.HomeAssistantButtons)
		if err != nil {
			return err
		}
		a.closeNetwork = append(a.closeNetwork, link.Close)
	}
	return a.publishImages()
}

// Run carries out one task, and returns with the robot stopped. Cancelling ctx stops it at once.
// Whatever else the outcome says, a robot whose Stop is not Confirmed may still be moving.
// An App has one run, so that no loop restarts a robot that a person has stopped; Serve takes many.
func (a *App) Run(ctx context.Context, task env.Task) loop.Outcome {
	a.working.Add(1)
	outcome := a.supervisor.RunOnce(ctx, task)
	a.working.Add(-1)
	return outcome
}

// RunByHand is Run with a person in place of the model and the gate.
func (a *App) RunByHand(ctx context.Context, goal string, hand loop.Hand) loop.Outcome {
	a.hand = hand
	defer func() { a.hand = nil }()
	return a.Run(ctx, env.Task{Goal: goal})
}

// Serve takes tasks from supervisors until ctx is done or the sentinel is lost, and returns its last stop.
func (a *App) Serve(ctx context.Context) *trace.Stop {
	defer a.sentinel.Rest()
	a.serving = true
	a.working.Add(1)
	stopped := a.supervisor.Serve(a.sentinel.WhileHealthy(ctx))
	a.working.Add(-1)
	return stopped
}

// Supervisor has the robot's status, and takes commands for it.
func (a *App) Supervisor() *supervise.Supervisor { return a.supervisor }

// Close lets go of the devices, and dismisses the sentinel. If Run or Serve has not
// returned, as when a panic runs a deferred Close, it stops the robot first.
func (a *App) Close() {
	if a.working.Load() > 0 {
		a.interrupt()
	}
	for _, closer := range slices.Concat(a.closeDevices, a.closeNetwork) {
		closer()
	}
}

// interrupt stops a robot that is at work, and gives its run time to end, since a call that
// outlasts the stop is followed by another. A run that has panicked never ends.
func (a *App) interrupt() {
	const patience = 2 * time.Second
	cause := ending.Because(ending.InternalError, "its program closed it while it was at work")
	a.supervisor.Stop(cause)()
	a.supervisor.Stop(cause)() // which ends the steps that follow the first, so that none is left half done
	for overdue, waiting := time.After(patience), true; ; {
		status, changed := a.supervisor.Status()
		if !waiting || status.Run == "" || status.Ended != nil && status.Ended.Run == status.Run {
			if status.Unconfirmed {
				a.options.Log("stop", "NOT CONFIRMED as the program closed the robot; use the power switch")
			}
			return
		}
		select {
		case <-changed:
		case <-overdue:
			waiting = false
		}
	}
}

// stop answers `s1edge stop`.
func (a *App) stop(cause ending.Cause) *trace.Stop {
	select {
	case <-a.wired:
	case <-time.After(time.Second): // its disk or network hangs; an answer for no device has the caller stop them itself
		go func() { <-a.wired; a.stop(cause) }()
		return &trace.Stop{}
	}
	if a.supervisor == nil {
		return &trace.Stop{}
	}
	return trace.StopOf(a.supervisor.Stop(cause)())
}

// prepare sets up one run.
func (a *App) prepare(task env.Task) supervise.Job {
	o, file, policy := a.options, a.target.Settings(), a.target.rules(task)
	config := loop.Config{
		Env: a.env, Notes: a.target.notes(), Task: task, Model: o.Model, Hand: a.hand, Gate: &file.Gate, Limits: file.Limits,
		ID: trace.NewRunID(), Watch: o.Watch, Heartbeat: a.sentinel.Beat, Version: o.Version, FileSHA256: file.SHA256,
	}
	if o.ByHand {
		policy = nil // they must not drive in a person's place
	}
	if o.Model == nil && a.hand == nil {
		if config.Model = a.model.For(policy, 0); a.model.remote == nil && len(policy) == 0 {
			config.Notes = append(config.Notes, "this task has no rules, so they can only escalate; set up a model")
		}
	}
	path, traceFile := o.TracePath, trace.NewFile(o.TracePath)
	if path == "" {
		path = filepath.Join(TracesIn(o.StateDir), config.ID+".jsonl")
		traceFile = trace.NewCappedFile(path, trace.FolderCap)
	}
	if config.Trace = traceFile; file.Filter && a.hand == nil {
		config.Filter = traceFile
	}
	a.keepImages(&config, traceFile)
	return supervise.Job{
		Config: config,
		Before: func() { a.sentinel.Begin(path, task.Measured) },
		After: func(outcome loop.Outcome) {
			if a.keeps && a.serving {
				a.sentinel.Begin("", false)
			} else {
				a.sentinel.Rest()
			}
			go traceFile.Close() // not waited for, in case the disk hangs
			if o.Ended != nil {
				o.Ended(outcome, path)
			}
		},
	}
}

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
