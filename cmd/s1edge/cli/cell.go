package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/settings"
	"s1edge/runtime/dashboard"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
	"s1edge/runtime/uplink"
)

// A cell is a robot wired to its model, its supervisors, its traces and the terminal.
type cell struct {
	*options
	plant     plant
	file      *settings.Settings // the plant's
	serve     bool               // it takes tasks from supervisors
	state     string
	tracePath string // empty for the state folder

	printer    *console.Printer
	decider    decider
	hand       loop.Hand // in its place, if byHand is set
	env        env.Environment
	sentinel   *sentinel.Sentinel // nil where there is none
	supervisor *supervise.Supervisor
	wired      chan struct{} // closed once there is a supervisor, or never will be
	closers    []func()
}

// openCell wires a cell up. serve is set if it is to take tasks from supervisors.
func openCell(ctx context.Context, p plant, o *options, serve bool) (*cell, error) {
	c := &cell{options: o, plant: p, file: p.settings(), serve: serve, wired: make(chan struct{}), printer: console.NewPrinter(os.Stdout, os.Stderr, o.json)}
	c.closers = []func(){c.printer.Close}
	var config supervise.Config
	var err error
	if c.state, err = stateDir(); err == nil && !o.byHand {
		c.decider, err = newDecider(c.file, p.simulated() && o.model.name == "")
		c.closeNext(c.decider.close)
	}
	if err == nil && c.decider.noise != nil && !p.simulated() {
		err = errNoisyOnHardware
	}
	if err == nil {
		config, c.sentinel, err = p.open(ctx, c)
	}
	if err == nil {
		err = c.supervise(config)
	}
	if close(c.wired); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cell) close() {
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
}

// closeNext closes before all that is open so far.
func (c *cell) closeNext(closer func()) { c.closers = append(c.closers, closer) }

func (c *cell) sentinelArgs() []string { return []string{"sentinel", fmt.Sprint("--json=", c.json)} }

// unlessServing leaves a failure to the one run, whose trace will say so. A
// server would only go on failing, so it ends.
func (c *cell) unlessServing(failure error) error {
	if !c.serve {
		return nil
	}
	c.printer.Aside("error", failure.Error())
	return exitNotCompleted
}

// stop answers `s1edge stop`.
func (c *cell) stop(cause ending.Cause) *trace.Stop {
	if <-c.wired; c.supervisor == nil {
		return &trace.Stop{}
	}
	return trace.StopOf(c.supervisor.Stop(cause)())
}

func (c *cell) supervise(config supervise.Config) error {
	config.Gate, config.Prepare, config.Heartbeat = c.file.Gate, c.prepare, c.file.Heartbeat
	config.Serve, config.Handoff = c.serve, c.serve || c.ask
	if c.shadow {
		config.Env = env.Shadow(config.Env)
	}
	c.env, c.supervisor = config.Env, supervise.New(config)
	if c.page.Listen != "" {
		server, err := dashboard.ForRobot(c.page.Config, c.supervisor, c.traces())
		if err != nil {
			return err
		}
		c.closeLate(server.Close)
		c.printer.Tell("dashboard", server.URL)
	}
	if c.file.Broker.URL == "" {
		return nil
	}
	link, err := uplink.Connect(c.file.Broker, c.supervisor, func(news string) { c.printer.Tell("broker", news) })
	if err == nil {
		c.closeLate(link.Close)
	}
	return err
}

// closeLate closes after all but the printer, so that a slow network does not
// keep the devices from their next controller.
func (c *cell) closeLate(closer func()) { c.closers = slices.Insert(c.closers, 1, closer) }

func (c *cell) traces() string { return tracesIn(c.state) }

// attend lets the terminal answer handoffs and give commands, if --ask is set.
func (c *cell) attend(ctx context.Context) {
	if c.ask {
		ctx, leave := context.WithCancel(ctx)
		left := console.Attend(ctx, c.supervisor, os.Stdin, c.printer, c.file.Broker.URL == "" && !c.page.commands())
		c.closeNext(func() { leave(); <-left })
	}
}

// prepare sets up one run.
func (c *cell) prepare(task env.Task) supervise.Job {
	policy := c.plant.rules(task)
	config := loop.Config{
		Env: c.env, Notes: c.plant.notes(), Task: task, Model: c.decider.model(policy, 0), Hand: c.hand, Gate: &c.file.Gate, Limits: c.file.Limits,
		ID: trace.NewRunID(), Watch: c.printer.Print, Heartbeat: c.sentinel.Beat,
	}
	if !c.byHand && c.decider.remote == nil && len(policy) == 0 {
		config.Notes = append(config.Notes, "this task has no rules, so they can only escalate; set up a model")
	}
	path, file := c.tracePath, trace.NewFile(c.tracePath)
	if path == "" {
		path = filepath.Join(c.traces(), config.ID+".jsonl")
		file = trace.NewCappedFile(path, trace.FolderCap)
	}
	if config.Trace = file; c.file.Filter && !c.byHand {
		config.Filter = file
	}
	return supervise.Job{
		Config: config,
		Before: func() { c.sentinel.Begin(path, task.Measured) },
		After: func(outcome loop.Outcome) {
			c.sentinel.Rest()
			go file.Close() // not waited for, in case the disk hangs
			c.sumUp(outcome, path)
		},
	}
}

func (c *cell) sumUp(outcome loop.Outcome, tracePath string) {
	for _, world := range c.plant.worlds() {
		c.printer.Field("emulated", world)
	}
	if outcome.End.Reason != ending.TraceError {
		c.printer.Field("trace", tracePath)
	}
}
