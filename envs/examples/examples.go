// Package examples holds the example robot files.
package examples

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"s1edge/drivers/conf"
)

//go:embed *.yaml *.json *.py
var files embed.FS

// SO101 is the calibration that comes with each example of that arm.
const SO101 = "so101.json"

// An Example is a robot file and what it needs.
type Example struct {
	Name  string
	About string
	Files []string // the robot file first
}

// All lists the examples.
func All() []Example {
	return []Example{
		{"arm", "an SO-101 arm that moves blocks between three pads", []string{"arm.yaml", SO101}},
		{"camera", "the same arm, told where the blocks are by a camera that publishes over MQTT", []string{"camera.yaml", SO101}},
		{"stack", "the same arm, which stacks blocks wherever a camera sees them", []string{"stack.yaml", SO101, "detector.py"}},
		{"policy", "the same arm, with a learned skill, such as a LeRobot policy, among its actions", []string{"policy.yaml", SO101}},
		{"inspect", "a sorter that shows each part to the model, and sends it left or right", []string{"inspect.yaml"}},
		{"cart", "a cart whose microcontroller takes a line of text per command", []string{"cart.yaml"}},
		{"feeder", "a belt feeder whose fault lies deep in a long serial log, for the relevance filter", []string{"feeder.yaml"}},
		{"rover", "a rover on a Pi's pins, with two motors, a bumper and I2C sensors", []string{"rover.yaml"}},
		{"servo-arm", "an arm of hobby servos", []string{"servo-arm.yaml"}},
		{"gantry", "a machine that runs GRBL", []string{"gantry.yaml"}},
	}
}

// Find returns the example of that name.
func Find(name string) (Example, error) {
	var names []string
	for _, example := range All() {
		if example.Name == name {
			return example, nil
		}
		names = append(names, example.Name)
	}
	return Example{}, fmt.Errorf("there is no example %q; %s", name, conf.Suggest(name, names))
}

// Write copies an example into a folder, and returns the files that it wrote.
// It overwrites nothing: a calibration that is there already is kept and used.
func (e Example) Write(folder string) (written []string, err error) {
	for i, name := range e.Files {
		data, err := files.ReadFile(name)
		if err == nil {
			err = writeNew(filepath.Join(folder, name), data)
		}
		switch exists := errors.Is(err, fs.ErrExist); {
		case exists && i == 0:
			return nil, fmt.Errorf("%s exists already; move it away, or use another folder", name)
		case err == nil:
			written = append(written, name)
		case !exists:
			return nil, fmt.Errorf("%w; use a folder that you can write to", err)
		}
	}
	return written, nil
}

func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
