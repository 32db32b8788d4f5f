package main

import (
	"context"
	"fmt"
	"slices"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/envs/settings"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
)

// A robotPlant is a robot file.
type robotPlant struct {
	*options
	file       *robot.File
	robot      *robot.Robot
	simulation *robot.Simulation // nil on hardware
}

func loadRobot(path string, o *options) (plant, error) {
	file, err := robot.Load(path)
	return &robotPlant{options: o, file: file}, err
}

func (p *robotPlant) settings() *settings.Settings       { return &p.file.Settings }
func (p *robotPlant) task(name string) (env.Task, error) { return p.file.Task(name) }
func (p *robotPlant) rules(task env.Task) rules.Policy   { return p.file.Rules(task) }
func (p *robotPlant) simulated() bool                    { return p.sim }

// open claims the robot before it reads its memory, which a run that has it
// already may be changing.
func (p *robotPlant) open(_ context.Context, c *cell) (config supervise.Config, posted *sentinel.Sentinel, err error) {
	guard, err := robot.NewGuard(p.file, robot.GuardOptions{Simulated: p.sim, StateDir: c.state, Stop: c.stop, SentinelArgs: c.sentinelArgs()})
	if err != nil {
		return config, nil, err
	}
	c.closeNext(guard.Close)
	where := robot.Options{StateDir: c.state, Dial: guard.Dial}
	if p.sim {
		if p.simulation, err = robot.Simulate(p.file); err != nil {
			return config, nil, err
		}
		where = p.simulation.Options()
		c.closeNext(p.simulation.Close)
	}
	p.robot = robot.New(p.file, where)
	c.closeNext(p.robot.Close)
	config = supervise.Config{Env: p.robot, Tasks: p.file.Tasks(), Remember: p.robot.Remember, Readings: p.robot.Readings, Tend: p.robot.Tend}
	return config, guard.Sentinel(), p.correctMemory()
}

// correctMemory carries out --forget and --remember.
func (p *robotPlant) correctMemory() error {
	corrections, err := console.ParseFields(p.remember)
	if err != nil {
		return fmt.Errorf("--remember %w, as in gripper=nothing", err)
	}
	if p.forget {
		corrections = append(p.file.FirstMemory(), corrections...)
	}
	if len(corrections) == 0 {
		return nil
	}
	return p.robot.Remember(corrections)
}

func (p *robotPlant) notes() []string {
	if slices.Equal(p.robot.Describe().Memory, p.file.FirstMemory()) {
		return nil
	}
	return []string{"memory differs from the file's; --forget returns to that"}
}

func (p *robotPlant) worlds() (worlds []string) {
	if p.simulation != nil {
		for _, device := range p.file.Devices() {
			worlds = append(worlds, device.Name+": "+p.simulation.World(device.Name))
		}
	}
	return worlds
}

func (p *robotPlant) printTools(_ context.Context, _ *console.Printer, asJSON bool) error {
	return printTools(console.ToolsOf(p.file), asJSON)
}
