package robot

import (
	"context"
	"fmt"
	"strconv"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/commission"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/checkup"
)

// Examine checks the board, each device, the readings, the interlocks and the
// memory of a robot that is ReadOnly.
func (r *Robot) Examine(ctx context.Context) []checkup.Finding {
	findings := commission.Examine(ctx, r.file, r.devices, r.view)
	if why := r.memory.Unsure(); why != "" {
		findings = append(findings, checkup.Of("memory", "", fmt.Errorf("it is unsure: %s; look at the robot, and run with --remember KEY=VALUE or --forget", why)))
	}
	return findings
}

// JogParam is the distance of a jog, in the device's unit.
const JogParam = robotfile.JogParam

// A Teach is one place that a person teaches one device.
type Teach struct {
	// File has none of the robot file's actions, which may name the place already.
	// For a device that is Jogged it has `home`, and an action for each axis that takes JogParam.
	File   *File
	Device string
	Place  string
	Hint   string // the comment on the place's line, which says how to teach it
	*driver.Places
}

// NewTeach reads a robot file, and checks that the place could be saved in it.
// device may be empty if only one can be taught.
func NewTeach(path, device, place string, more ...driver.Driver) (*Teach, error) {
	t, err := commission.NewTeach(path, device, place, more)
	if err != nil {
		return nil, err
	}
	file, err := fileOf(t.File, nil)
	return &Teach{file, t.Device, t.Place, t.Hint, t.Places}, err
}

func (t *Teach) place() *commission.Teach {
	return &commission.Teach{File: t.File.compiled(), Device: t.Device, Place: t.Place, Places: t.Places}
}

// Where returns the place at which the device was last read. It does no I/O.
func (t *Teach) Where(r *Robot) ([]conf.Setting, error) {
	return t.place().Where(r.devices.Readings.Snapshot())
}

// Line returns a place as the robot file has it.
func (t *Teach) Line(place []conf.Setting) string {
	return conf.Setting{Key: t.Place, Value: conf.Flow(place)}.String()
}

// Remark is what the driver has to say of a place, or "".
func (t *Teach) Remark(place []conf.Setting) string {
	if t.Review == nil {
		return ""
	}
	coordinates := map[string]float64{}
	for _, setting := range place {
		coordinates[setting.Key], _ = strconv.ParseFloat(setting.Value, 64) // as Where wrote it
	}
	return t.Review(t.Place, coordinates)
}

// Save puts the place in the robot file, which is replaced whole or not at all.
// It returns the lines that are gone from it, so that a slip can be undone.
func (t *Teach) Save(place []conf.Setting) (replaced []string, err error) {
	return t.place().Save(place)
}
