package cli

import (
	"context"
	"fmt"
	"slices"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/driver"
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
	file *robot.File
	held *heldRobot // once it is open
}

func loadRobot(path string, o *options) (*robotPlant, error) {
	file, err := robot.Load(path)
	return &robotPlant{options: o, file: file}, err
}

func (p *robotPlant) settings() *settings.Settings       { return &p.file.Settings }
func (p *robotPlant) task(name string) (env.Task, error) { return p.file.Task(name) }
func (p *robotPlant) rules(task env.Task) rules.Policy   { return p.file.Rules(task) }
func (p *robotPlant) simulated() bool                    { return p.sim }

func (p *robotPlant) open(_ context.Context, c *cell) (config supervise.Config, posted *sentinel.Sentinel, err error) {
	how := robot.GuardOptions{Simulated: p.sim, ReadOnly: p.shadow, StateDir: c.state, Stop: c.stop, SentinelArgs: c.sentinelArgs()}
	if p.held, err = takeRobot(p.file, how, driver.Pace(p.speed)); err != nil {
		return config, nil, err
	}
	c.closeNext(p.held.close)
	config = supervise.Config{Env: p.held.Robot, Tasks: p.file.Tasks(), Remember: p.held.Remember, Readings: p.held.Readings, Tend: p.held.Tend}
	return config, p.held.guard.Sentinel(), p.correctMemory()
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
	return p.held.Remember(corrections)
}

func (p *robotPlant) notes() []string {
	if slices.Equal(p.held.Describe().Memory, p.file.FirstMemory()) {
		return nil
	}
	return []string{"memory differs from the file's; --forget returns to that"}
}

func (p *robotPlant) worlds() (worlds []string) {
	if p.held.simulation != nil {
		for _, device := range p.file.Devices() {
			worlds = append(worlds, device.Name+": "+p.held.simulation.World(device.Name))
		}
	}
	return worlds
}

func (p *robotPlant) printTools(_ context.Context, _ *console.Printer, asJSON bool) error {
	return printTools(console.ToolsOf(p.file), asJSON)
}
