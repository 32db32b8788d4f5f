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

	"s1edge/envs/robot"
	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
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
	sim, json, forget bool
	model, modelURL   string
	gate              gateFlag
	maxSteps          int
	timeout           time.Duration
	remember          []string
}

func (s *settings) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.sim, "sim", false, "put an emulator behind every port")
	flags.BoolVar(&s.json, "json", false, "print the trace's records in place of the lines for people")
	flags.StringVar(&s.model, "model", "", "the model's `name`, or rules for the task's fixed policy")
	flags.StringVar(&s.modelURL, "model-url", "", "the `URL` of a System One server")
	flags.IntVar(&s.maxSteps, "max-steps", 0, "end a run after `N` decisions")
	flags.DurationVar(&s.timeout, "timeout", 0, "end a run after this long, as in 2m")
	flags.StringArrayVar(&s.remember, "remember", nil, "correct one `KEY=VALUE` of memory, and confirm the rest")
	flags.BoolVar(&s.forget, "forget", false, "return memory to the file's values")
	s.gate.register(command)
}

// load reads a robot file, and puts the flags over it.
func (s *settings) load(command *cobra.Command, path string) (*robot.File, error) {
	if command.Flags().Changed("max-steps") && s.maxSteps <= 0 {
		return nil, errors.New("--max-steps must be 1 or more")
	}
	if command.Flags().Changed("timeout") && s.timeout <= 0 {
		return nil, errors.New("--timeout must be above zero, as in 2m")
	}
	if s.model == rules.Name && s.modelURL != "" {
		return nil, errors.New("--model rules asks no server; leave out one of --model and --model-url")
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
	file.Model.Name = cmp.Or(s.model, file.Model.Name)
	file.Gate, err = s.gate.over(file.Gate)
	return file, err
}

// connectModel returns the model to ask, or nil for the task's rules. Only a
// simulation falls back to them.
func (s *settings) connectModel(file *robot.File) (model.Model, error) {
	if file.Model.Name == rules.Name {
		return nil, nil
	}
	client, err := httpmodel.New(file.Model, os.Getenv)
	switch {
	case errors.Is(err, httpmodel.ErrNotConfigured) && s.sim && s.model == "":
		return nil, nil
	case err != nil:
		return nil, err
	}
	return client, nil
}

// correctMemory carries out --forget and --remember.
func (s *settings) correctMemory(file *robot.File, machine *robot.Robot) error {
	var corrections action.Fields
	if s.forget {
		corrections = file.FirstMemory()
	}
	for _, pair := range s.remember {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("--remember %q has no value; write KEY=VALUE, as in gripper=nothing", pair)
		}
		corrections = append(corrections, action.Field{Name: strings.TrimSpace(key), Value: action.Text(strings.TrimSpace(value))})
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
