// Package robot is the environment that a robot file describes: devices behind
// drivers, and the memory, facts, interlocks and actions that are built on them.
// Package app opens one together with its sentinel, its model and its trace.
package robot

import (
	_ "embed"
	"fmt"
	"slices"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
)

// Schema is the JSON Schema of the robot file. It knows keys and kinds, and the loader checks the rest.
//
//go:embed robot.schema.json
var Schema string

// A File is a robot file that has been read and checked in full.
type File struct {
	Path string
	settings.Settings

	contents robotfile.File
}

// Load reads a robot file, with the built-in drivers and any more that are
// given. It opens no device. Its error lists every mistake, one to a line.
func Load(path string, more ...driver.Driver) (*File, error) {
	return fileOf(robotfile.Load(path, conf.ReadFile, more))
}

func fileOf(loaded *robotfile.File, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{loaded.Path, *loaded.Settings, *loaded}, nil
}

// compiled returns the file with what its user has changed since Load.
func (f *File) compiled() *robotfile.File {
	file := f.contents
	file.Path, file.Settings = f.Path, &f.Settings
	return &file
}

// Actions returns the compiled action space.
func (f *File) Actions() []action.Action { return f.contents.Offers() }

// OnStop returns the steps that follow a stop, as people read them.
func (f *File) OnStop() []string { return robotfile.DescribeSteps(f.contents.OnStop) }

// Interlocks returns each interlock as "name: condition".
func (f *File) Interlocks() []string {
	lines := make([]string, len(f.contents.Interlocks))
	for i, interlock := range f.contents.Interlocks {
		lines[i] = fmt.Sprintf("%s: %s", interlock.Name, interlock.Expr)
	}
	return lines
}

// FirstMemory returns memory as the file gives it.
func (f *File) FirstMemory() action.Fields { return slices.Clone(f.contents.Memory) }

// Tasks returns the file's tasks. The first is the default. One with parameters is not fit to run until TaskWith has filled them in.
func (f *File) Tasks() []env.Task {
	tasks := make([]env.Task, len(f.contents.Tasks))
	for i, t := range f.contents.Tasks {
		tasks[i] = t.Task
	}
	return tasks
}

// TaskParams returns the parameters of each task that has any.
func (f *File) TaskParams() map[string][]action.Param {
	params := map[string][]action.Param{}
	for _, t := range f.contents.Tasks {
		if len(t.Takes) > 0 {
			params[t.Name] = t.Takes
		}
	}
	return params
}

// Task returns the task of that name, or the first if name is empty. Its parameters take their defaults.
func (f *File) Task(name string) (env.Task, error) { return f.TaskWith(name, nil) }

// TaskWith is Task with values for its parameters.
func (f *File) TaskWith(name string, params action.Fields) (env.Task, error) {
	return f.compiled().Task(name, params)
}

// Rules returns a task's rules. A goal that was typed in has none.
func (f *File) Rules(t env.Task) rules.Policy { return f.contents.Find(t).Rules }

// Board returns the board that the file's pins are on.
func (f *File) Board() boards.Board { return f.contents.Board }

// A DeviceInfo describes one device of a file.
type DeviceInfo struct {
	Name   string `json:"name"`
	Driver string `json:"driver"`
	Port   string `json:"port,omitempty"`
	Stop   string `json:"stop"` // what a stop does to it
	Keeps  string `json:"keeps,omitempty"`
}

// Devices describes the file's devices.
func (f *File) Devices() []DeviceInfo {
	infos := make([]DeviceInfo, len(f.contents.Devices))
	for i, d := range f.contents.Devices {
		infos[i] = DeviceInfo{Name: d.Name, Driver: d.Driver, Stop: d.Stop}
		if d.Keeps > 0 {
			infos[i].Keeps = d.Keeps.String()
		}
		if d.Port != nil {
			infos[i].Port = d.Port.Path
		}
	}
	return infos
}
