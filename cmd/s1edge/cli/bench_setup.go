package cli

import (
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"s1edge/drivers/conf"
	"s1edge/envs/app"
	"s1edge/envs/order"
	"s1edge/envs/outside"
	"s1edge/envs/robot"
	"s1edge/envs/settings"
	"s1edge/runtime/bench"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
)

// armFlags are what can differ between the arms of a bench, besides the file.
type armFlags struct {
	model  modelFlags
	gate   gateFlag
	filter optionalFlag
}

func (a *armFlags) register(flags *pflag.FlagSet, prefix, whose string) {
	flags.StringVar(&a.model.name, prefix+"model", "", whose+"the model's `name`, or rules, or noisy-rules:errors=0.15,spread=0.05")
	flags.StringVar(&a.model.url, prefix+"model-url", "", whose+"the `URL` of a System One server, or of a broker with a bridge")
	flags.Var((*dialectFlag)(&a.model.dialect), prefix+"model-dialect", whose+dialectUsage)
	flags.Var(&a.model.deadline, prefix+"deadline", whose+deadlineUsage)
	flags.StringArrayVar((*[]string)(&a.gate), prefix+"gate", nil, whose+"change `thresholds`, as in destructive=0.95,write=0.8")
	a.filter.register(flags, prefix+"filter", whose+"use the relevance filter")
}

func (a armFlags) given() bool {
	return a.model != modelFlags{} || len(a.gate) > 0 || a.filter.flag.Changed
}

// A scenario is what an arm runs on: a robot file, or the order desk.
type scenario struct {
	name     string
	settings settings.Settings
	tasks    []string // those whose goal is measured
	open     func(task string, seed uint64) (bench.World, error)
}

func robotScenario(program app.Program, path string) (scenario, error) {
	file, err := robot.Load(path, program.Drivers()...)
	if err != nil {
		return scenario{}, err
	}
	s := scenario{name: path, settings: file.Settings}
	for _, task := range file.Tasks() {
		if _, err := file.Task(task.Name); task.Measured && err == nil { // one that needs --with cannot be run here
			s.tasks = append(s.tasks, task.Name)
		}
	}
	s.open = func(name string, seed uint64) (bench.World, error) {
		varied, err := file.Variation(seed)
		if err != nil {
			return bench.World{}, err
		}
		simulation, err := robot.Simulate(varied)
		if err != nil {
			return bench.World{}, err
		}
		task, _ := varied.Task(name) // it is one of the file's
		r := robot.New(varied, simulation.Options())
		return bench.World{Config: loop.Config{Env: r, Task: task}, Rules: varied.Rules(task), Close: func() { r.Close(); simulation.Close() }}, nil
	}
	return s, nil
}

func deskScenario(name string) (scenario, error) {
	space, err := order.Space()
	if err != nil {
		return scenario{}, err
	}
	s := scenario{name: name, settings: space.Settings, tasks: order.Scenarios()}
	if only, isOne := strings.CutPrefix(name, "order:"); isOne {
		s.tasks, err = s.choose([]string{only})
	} else if name != "order" {
		err = errors.New("--env takes the order desk: order, or order:SCENARIO")
	}
	s.open = func(name string, seed uint64) (bench.World, error) {
		desk, _ := order.New(name) // it is one of the scenarios
		desk.Vary(seed)
		environment, err := outside.New(space, desk)
		return bench.World{Config: loop.Config{Env: environment, Task: desk.Task}, Rules: desk.Rules, Close: func() {}}, err
	}
	return s, err
}

// choose checks the tasks that are wanted. With none, it returns all that can be scored.
func (s scenario) choose(wanted []string) ([]string, error) {
	if len(s.tasks) == 0 {
		return nil, fmt.Errorf("%s has no task with a `done`, so nothing could be scored; add one", s.name)
	}
	for _, task := range wanted {
		if !slices.Contains(s.tasks, task) {
			return nil, fmt.Errorf("%s has no task %q with a `done`; %s", s.name, task, conf.Suggest(task, s.tasks))
		}
	}
	if len(wanted) == 0 {
		return s.tasks, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(wanted))), nil
}

// A benchArm is an arm with its model.
type benchArm struct {
	bench.Arm
	model  app.Model
	limits loop.Limits
}

// arm puts each layer of flags over the scenario's own settings.
func (s scenario) arm(layers []armFlags) (arm benchArm, err error) {
	file, named := s.settings, false
	for _, flags := range layers {
		file.Filter, named = flags.filter.over(file.Filter), named || flags.model.asksForModel()
		if err := flags.model.over(&file); err != nil {
			return arm, err
		}
		if file.Gate, err = flags.gate.over(file.Gate); err != nil {
			return arm, err
		}
	}
	model, err := app.OpenModel(&file, true, named)
	if err != nil {
		return arm, err
	}
	arm.Setup = bench.Setup{Source: s.name, Model: model.For(rules.Policy{}, 0).Name(), Gate: file.Gate, Filter: file.Filter}
	arm.Open = func(task string, seed uint64) (bench.World, error) {
		world, err := s.open(task, seed)
		// Tasks that shared their noise would not be independent pairs.
		noiseSeed := uint64(crc32.ChecksumIEEE([]byte(task)))<<20 + seed
		world.Config.Model, world.Config.Gate, world.Config.Limits = model.For(world.Rules, noiseSeed), &file.Gate, file.Limits
		return world, err
	}
	arm.model, arm.limits = model, file.Limits
	return arm, nil
}
