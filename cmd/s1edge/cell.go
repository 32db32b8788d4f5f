package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// A cell is a robot wired to its model, its traces and the terminal.
type cell struct {
	file       *robot.File
	robot      *robot.Robot
	simulation *robot.Simulation // nil on hardware
	model      model.Model       // nil for the task's rules
	traces     string
	printer    *console.Printer
	guard      *robot.Guard

	settled chan struct{} // closed once current is set, or never will be
	current *loop.Run
}

func openCell(file *robot.File, s *settings) (*cell, error) {
	state, err := stateDir()
	if err != nil {
		return nil, err
	}
	c := &cell{file: file, traces: filepath.Join(state, "traces"), settled: make(chan struct{})}
	if c.model, err = s.connectModel(file); err != nil {
		return nil, err
	}
	c.printer = console.NewPrinter(os.Stdout, os.Stderr, s.json)
	if err := c.takeControl(s, state); err != nil {
		close(c.settled)
		c.close()
		return nil, err
	}
	return c, nil
}

// takeControl claims the robot before it reads its memory, which a run that
// has it already may be changing.
func (c *cell) takeControl(s *settings, state string) (err error) {
	c.guard, err = robot.NewGuard(c.file, robot.GuardOptions{
		Simulated: s.sim, StateDir: state, Stop: c.stop,
		SentinelArgs: []string{"sentinel", fmt.Sprint("--json=", s.json)},
	})
	if err != nil {
		return err
	}
	options := robot.Options{StateDir: state, Dial: c.guard.Dial}
	if s.sim {
		if c.simulation, err = robot.Simulate(c.file); err != nil {
			return err
		}
		options = c.simulation.Options()
	}
	c.robot = robot.New(c.file, options)
	return s.correctMemory(c.file, c.robot)
}

// stop answers `s1edge stop`.
func (c *cell) stop(cause ending.Cause) *trace.Stop {
	if <-c.settled; c.current == nil {
		return &trace.Stop{}
	}
	return trace.StopOf(c.current.Stop(cause)())
}

// run carries out one task. tracePath may be empty.
func (c *cell) run(ctx context.Context, task env.Task, tracePath string) loop.Outcome {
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
	if tracePath == "" {
		tracePath = filepath.Join(c.traces, config.ID+".jsonl")
		go trace.Prune(c.traces, trace.FolderCap) //nolint:errcheck // a folder that cannot be pruned fails the trace's own write
	}
	file := trace.NewFile(tracePath)
	config.Trace = file
	c.current = loop.New(config)
	close(c.settled)
	c.guard.Begin(task, tracePath)
	outcome := c.current.Run(ctx)
	c.guard.Rest()
	go file.Close() // not waited for, in case the disk hangs

	if c.simulation != nil {
		for _, device := range c.file.Devices() {
			c.printer.Field("emulated", device.Name+": "+c.simulation.Emulators[device.Name].World())
		}
	}
	if outcome.End.Reason != ending.TraceError {
		c.printer.Field("trace", tracePath)
	}
	return outcome
}

func (c *cell) close() {
	if c.robot != nil {
		c.robot.Close()
	}
	if c.guard != nil {
		c.guard.Close()
	}
	if c.simulation != nil {
		c.simulation.Close()
	}
	c.printer.Close()
}
