package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/runtime/dashboard"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
	"s1edge/runtime/uplink"
)

// A cell is a robot wired to its model, its supervisors, its traces and the terminal.
type cell struct {
	*settings
	file      *robot.File
	state     string
	tracePath string // empty for the state folder

	printer    *console.Printer
	model      model.Model // nil for the task's rules
	guard      *robot.Guard
	simulation *robot.Simulation // nil on hardware
	robot      *robot.Robot
	supervisor *supervise.Supervisor
	wired      chan struct{} // closed once there is a supervisor, or never will be
	closers    []func()
}

// openCell wires a cell up. serve is set if it is to take tasks from supervisors.
func openCell(file *robot.File, s *settings, serve bool) (*cell, error) {
	c := &cell{settings: s, file: file, wired: make(chan struct{}), printer: console.NewPrinter(os.Stdout, os.Stderr, s.json)}
	c.closers = []func(){c.printer.Close}
	var err error
	for _, step := range []func() error{c.findState, c.connectModel, c.takeControl} {
		if err == nil {
			err = step()
		}
	}
	if err == nil {
		err = c.supervise(serve)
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

func (c *cell) findState() (err error) {
	c.state, err = stateDir()
	return err
}

// takeControl claims the robot before it reads its memory, which a run that
// has it already may be changing.
func (c *cell) takeControl() (err error) {
	c.guard, err = robot.NewGuard(c.file, robot.GuardOptions{
		Simulated: c.sim, StateDir: c.state, Stop: c.stop,
		SentinelArgs: []string{"sentinel", fmt.Sprint("--json=", c.json)},
	})
	if err != nil {
		return err
	}
	c.closers = append(c.closers, c.guard.Close)
	options := robot.Options{StateDir: c.state, Dial: c.guard.Dial}
	if c.sim {
		if c.simulation, err = robot.Simulate(c.file); err != nil {
			return err
		}
		options, c.closers = c.simulation.Options(), append(c.closers, c.simulation.Close)
	}
	c.robot = robot.New(c.file, options)
	c.closers = append(c.closers, c.robot.Close)
	return c.correctMemory(c.file, c.robot)
}

// stop answers `s1edge stop`.
func (c *cell) stop(cause ending.Cause) *trace.Stop {
	if <-c.wired; c.supervisor == nil {
		return &trace.Stop{}
	}
	return trace.StopOf(c.supervisor.Stop(cause)())
}

func (c *cell) supervise(serve bool) error {
	c.supervisor = supervise.New(supervise.Config{
		Env: c.robot, Tasks: c.file.Tasks(), Gate: c.file.Gate, Prepare: c.prepare,
		Serve: serve, Handoff: serve || c.ask, Heartbeat: c.file.Heartbeat,
		Remember: c.robot.Remember, Readings: c.robot.Readings, Tend: c.robot.Tend,
	})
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

func (c *cell) traces() string { return filepath.Join(c.state, "traces") }

// attend lets the terminal answer handoffs and give commands, if --ask is set.
func (c *cell) attend(ctx context.Context) {
	if c.ask {
		ctx, leave := context.WithCancel(ctx)
		left := console.Attend(ctx, c.supervisor, os.Stdin, c.printer, c.file.Broker.URL == "" && !c.page.commands())
		c.closers = append(c.closers, func() { leave(); <-left })
	}
}

// prepare sets up one run.
func (c *cell) prepare(task env.Task) supervise.Job {
	config := loop.Config{
		Env: c.robot, Task: task, Model: c.model, Gate: &c.file.Gate, Limits: c.file.Limits,
		ID: trace.NewRunID(), Watch: c.printer.Print, Heartbeat: c.guard.Heartbeat,
	}
	if c.model == nil {
		policy := c.file.Rules(task)
		if config.Model = policy; len(policy) == 0 {
			config.Notes = append(config.Notes, "this task has no rules, so they can only escalate; set up a model")
		}
	}
	if !slices.Equal(c.robot.Describe().Memory, c.file.FirstMemory()) {
		config.Notes = append(config.Notes, "memory differs from the file's; --forget returns to that")
	}
	path := c.tracePath
	if path == "" {
		path = filepath.Join(c.traces(), config.ID+".jsonl")
		go trace.Prune(c.traces(), trace.FolderCap) //nolint:errcheck // a folder that cannot be pruned fails the trace's own write
	}
	file := trace.NewFile(path)
	config.Trace = file
	return supervise.Job{
		Config: config,
		Before: func() { c.guard.Begin(task, path) },
		After: func(outcome loop.Outcome) {
			c.guard.Rest()
			go file.Close() // not waited for, in case the disk hangs
			c.sumUp(outcome, path)
		},
	}
}

func (c *cell) sumUp(outcome loop.Outcome, tracePath string) {
	if c.simulation != nil {
		for _, device := range c.file.Devices() {
			c.printer.Field("emulated", device.Name+": "+c.simulation.World(device.Name))
		}
	}
	if outcome.End.Reason != ending.TraceError {
		c.printer.Field("trace", tracePath)
	}
}
