package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/runtime/gate"
	"s1edge/runtime/model/rules"
)

// gateFlag is --gate, which may be given more than once.
type gateFlag []string

func (g *gateFlag) register(command *cobra.Command) {
	command.Flags().StringArrayVar((*[]string)(g), "gate", nil, "change `thresholds`, as in destructive=0.95,write=0.8")
}

func (g *gateFlag) over(thresholds gate.Thresholds) (gate.Thresholds, error) {
	if len(*g) == 0 {
		return thresholds, nil
	}
	thresholds, err := thresholds.With(strings.Join(*g, ","))
	if err != nil {
		return thresholds, fmt.Errorf("--gate: %w", err)
	}
	return thresholds, nil
}

// settings are the flags that go over a robot file.
type settings struct {
	sim, json, forget, ask bool
	broker                 brokerFlags
	modelName, modelURL    string
	page                   pageFlags
	gate                   gateFlag
	maxSteps               int
	timeout                time.Duration
	remember               []string
}

func (s *settings) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.sim, "sim", false, "put an emulator behind every port and pin")
	flags.BoolVar(&s.json, "json", false, "print the trace's records in place of the lines for people")
	flags.StringVar(&s.modelName, "model", "", "the model's `name`, or rules for the task's fixed policy")
	flags.StringVar(&s.modelURL, "model-url", "", "the `URL` of a System One server, or of a broker with a bridge")
	flags.IntVar(&s.maxSteps, "max-steps", 0, "end a run after `N` decisions")
	flags.DurationVar(&s.timeout, "timeout", 0, "end a run after this long, as in 2m")
	flags.StringArrayVar(&s.remember, "remember", nil, "correct one `KEY=VALUE` of memory, and confirm the rest")
	flags.BoolVar(&s.forget, "forget", false, "return memory to the file's values")
	flags.BoolVar(&s.ask, "ask", false, "where the model gives up, stop and ask in this terminal")
	s.gate.register(command)
	s.broker.register(flags)
	s.page.register(flags, "")
}

// load reads a robot file, and puts the flags over it.
func (s *settings) load(command *cobra.Command, path string) (*robot.File, error) {
	if command.Flags().Changed("max-steps") && s.maxSteps <= 0 {
		return nil, errors.New("--max-steps must be 1 or more")
	}
	if command.Flags().Changed("timeout") && s.timeout <= 0 {
		return nil, errors.New("--timeout must be above zero, as in 2m")
	}
	if s.modelName == rules.Name && s.modelURL != "" {
		return nil, errors.New("--model rules asks no server; leave out one of --model and --model-url")
	}
	if err := s.page.resolve(); err != nil {
		return nil, err
	}
	file, err := robot.Load(path)
	if err != nil {
		return nil, err
	}
	file.Limits.Steps, file.Limits.Time = cmp.Or(s.maxSteps, file.Limits.Steps), cmp.Or(s.timeout, file.Limits.Time)
	if s.modelURL != "" && s.modelURL != file.Model.URL {
		file.Model.URL, file.Model.KeyEnv = s.modelURL, "" // the file's key is for the file's URL
		if file.Model.Name == rules.Name {
			file.Model.Name = ""
		}
	}
	file.Model.Name = cmp.Or(s.modelName, file.Model.Name)
	if file.Gate, err = s.gate.over(file.Gate); err != nil {
		return nil, err
	}
	if file.Broker, err = s.broker.over(file.Broker); err != nil {
		return nil, err
	}
	if file.Broker.URL != "" {
		return file, file.Broker.Check()
	} else if file.Heartbeat > 0 && !s.page.commands() {
		return nil, errors.New("supervisor.heartbeat is set, and nobody could send one; add --broker, or --listen for the dashboard")
	}
	return file, nil
}

// correctMemory carries out --forget and --remember.
func (s *settings) correctMemory(file *robot.File, machine *robot.Robot) error {
	corrections, err := console.ParseFields(s.remember)
	if err != nil {
		return fmt.Errorf("--remember %w, as in gripper=nothing", err)
	}
	if s.forget {
		corrections = append(file.FirstMemory(), corrections...)
	}
	if len(corrections) == 0 {
		return nil
	}
	return machine.Remember(corrections)
}

// stateDir is where memory and traces are kept.
func stateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "s1edge"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for traces and memory: %w; set HOME or XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", "s1edge"), nil
}
