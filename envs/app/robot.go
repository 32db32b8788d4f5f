package app

import (
	"context"
	"errors"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
)

// A Robot is a robot file as a Target. Its fields may be set until it is opened.
type Robot struct {
	File      *robot.File
	Simulated bool          // put an emulator behind every port and pin
	Live      []string      // the mqtt devices that listen to their real brokers all the same
	Pace      driver.Pace   // slow its motion
	Remember  action.Fields // a person's corrections of memory, which confirm the rest
	// Stderr is told what a device's program prints on its standard error, and must not block. If nil, that goes to package log.
	Stderr func(device, line string)

	guarded *guardedRobot // once it is open
}

// LoadRobot reads a robot file.
func (p Program) LoadRobot(path string) (*Robot, error) {
	file, err := robot.Load(path, p.drivers...)
	if err != nil {
		return nil, err
	}
	return &Robot{File: file}, nil
}

// Settings implements Target.
func (r *Robot) Settings() *settings.Settings { return &r.File.Settings }

// Task implements Target.
func (r *Robot) Task(name string) (env.Task, error) { return r.File.Task(name) }

func (r *Robot) rules(task env.Task) rules.Policy { return r.File.Rules(task) }
func (r *Robot) simulated() bool                  { return r.Simulated }

func (r *Robot) open(_ context.Context, a *App) (config supervise.Config, _ *sentinel.Sentinel, err error) {
	o := a.options
	r.guarded, err = r.guard(robot.GuardOptions{ReadOnly: o.Shadow, StateDir: o.StateDir, Stop: a.stop, SentinelArgs: o.SentinelArgs})
	if err != nil {
		return config, nil, err
	}
	a.closeDevices = append(a.closeDevices, r.guarded.close)
	if len(r.Remember) > 0 {
		err = r.guarded.Remember(r.Remember)
	}
	config = supervise.Config{Env: r.guarded.Robot, Tasks: r.File.Tasks(), Remember: r.guarded.Remember, Readings: r.guarded.Readings, Idle: r.guarded.Idle}
	config.TaskParams, config.TaskWith = r.File.TaskParams(), r.File.TaskWith
	config.Unattended = r.unattended(o)
	if o.Auto && len(config.Unattended.Triggers) == 0 {
		err = errors.New("automatic mode has nothing to start, since the file has no `triggers`; add some, or leave out --auto")
	}
	return config, r.guarded.guard.Sentinel(), err
}

func (r *Robot) unattended(o Options) supervise.Unattended {
	const beatsInHeartbeat, slowest = 8, 250 * time.Millisecond
	u := r.guarded.Unattended()
	if u.Resume = o.Auto; !r.Simulated && !o.Shadow {
		u.Permission = supervise.NewPermission(o.StateDir, r.File.Name)
		u.Permission.Holder, _ = filepath.Abs(r.File.Path) // it fails only if the working folder has gone
	}
	if o.Serve && r.File.Keeps() {
		u.Beat, u.BeatPeriod = r.guarded.guard.Sentinel().Beat, min(r.File.SentinelHeartbeat/beatsInHeartbeat, slowest)
	}
	return u
}

func (r *Robot) notes() (notes []string) {
	if r.Simulated {
		notes = r.guarded.simulation.Notes()
	}
	if r.Simulated && len(r.Live) > 0 {
		notes = append(notes, "these are not simulated, and listen to the broker: "+strings.Join(r.Live, ", "))
	}
	if !slices.Equal(r.guarded.Describe().Memory, r.File.FirstMemory()) {
		notes = append(notes, "memory differs from the file's; --forget returns to that")
	}
	return notes
}

// Where returns the place at which a device that is being taught was last read. The robot must be open.
func (r *Robot) Where(teach *robot.Teach) ([]conf.Setting, error) {
	return teach.Where(r.guarded.Robot)
}

// Worlds says in a line for each device how its emulated world stands. The robot must be open.
func (r *Robot) Worlds() (worlds []string) {
	if simulation := r.guarded.simulation; simulation != nil {
		for _, device := range r.File.Devices() {
			if !slices.Contains(r.Live, device.Name) {
				worlds = append(worlds, device.Name+": "+simulation.World(device.Name))
			}
		}
	}
	return worlds
}

// A guardedRobot is one that this process alone controls.
type guardedRobot struct {
	*robot.Robot
	guard      *robot.Guard
	simulation *robot.Simulation // nil on hardware
}

// guard claims the robot before it reads its memory, which a run that has
// it already may be changing. It opens no device.
func (r *Robot) guard(how robot.GuardOptions) (*guardedRobot, error) {
	if how.Simulated, how.Stderr = r.Simulated, r.Stderr; r.Stderr == nil {
		how.Stderr = func(device, line string) { log.Printf("%s: %q", device, line) }
	}
	guard, err := robot.NewGuard(r.File, how)
	if err != nil {
		return nil, err
	}
	g, options := &guardedRobot{guard: guard}, robot.Options{StateDir: how.StateDir, Dial: guard.Dial, WrongDevice: guard.WrongDevice}
	if r.Simulated {
		if g.simulation, err = robot.Simulate(r.File); err != nil {
			guard.Close()
			return nil, err
		}
		if err := g.simulation.ListenLive(r.Live...); err != nil {
			g.simulation.Close()
			guard.Close()
			return nil, err
		}
		options = g.simulation.Options()
	}
	options.Pace, options.ReadOnly = r.Pace, how.ReadOnly
	g.Robot = robot.New(r.File, options)
	return g, nil
}

func (g *guardedRobot) close() {
	if g.Close(); g.simulation != nil {
		g.simulation.Close()
	}
	g.guard.Close()
}
