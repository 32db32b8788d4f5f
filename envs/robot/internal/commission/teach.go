package commission

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
)

// A Teach is one place that a person teaches one device.
type Teach struct {
	File   *robotfile.File
	Device string
	Place  string
	Hint   string
	*driver.Places
}

// NewTeach reads a robot file, and checks that the place could be saved in it.
func NewTeach(path, device, place string, more []driver.Driver) (*Teach, error) {
	if strings.TrimSpace(place) == "" || len(place) > 64 || strings.ContainsFunc(place, unicode.IsControl) {
		return nil, fmt.Errorf("%.70q cannot name a place; use a word or two, such as above_bin", place)
	}
	file, d, hint, err := robotfile.LoadToTeach(path, device, place, more)
	if err != nil {
		return nil, err
	}
	t := &Teach{File: file, Device: d.Name, Place: place, Hint: hint, Places: d.Places}
	var highest []conf.Setting
	for _, coordinate := range d.Places.Coordinates {
		highest = append(highest, settingOf(coordinate, coordinate.High))
	}
	if _, err := t.edited(highest); err != nil {
		return nil, err
	}
	if err := cmp.Or(unix.Access(robotfile.Resolved(path), unix.W_OK), unix.Access(filepath.Dir(robotfile.Resolved(path)), unix.W_OK)); err != nil {
		return nil, fmt.Errorf("%s could not be saved (%w); teach into a copy that you can write to", path, err)
	}
	return t, nil
}

func settingOf(c driver.Coordinate, value float64) conf.Setting {
	return conf.Setting{Key: c.Key, Value: strconv.FormatFloat(min(max(value, c.Low), c.High)+0, 'f', -1, 64)}
}

// Where returns the place at which the device was last read.
func (t *Teach) Where(now readings.Snapshot) (place []conf.Setting, err error) {
	if homed, _ := now.Value(formula.Ref{Group: t.Device, Name: "homed"}); t.Jogged && homed != action.Flag(true) {
		return nil, errors.New("it is not homed, so its position cannot be trusted")
	}
	for _, coordinate := range t.Coordinates {
		value, err := now.Value(formula.Ref{Group: t.Device, Name: coordinate.Reading})
		if err != nil {
			return nil, err
		}
		number, _ := value.Native().(float64)
		place = append(place, settingOf(coordinate, number))
	}
	return place, nil
}

// Save puts the place in the robot file, and returns the lines that are gone from it.
func (t *Teach) Save(place []conf.Setting) (replaced []string, err error) {
	before, _ := conf.ReadFile(t.File.Path) // edited reports a failure
	data, err := t.edited(place)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(before) {
		if !bytes.Contains(data, line) {
			replaced = append(replaced, string(bytes.TrimSpace(line)))
		}
	}
	return replaced, replaceFile(robotfile.Resolved(t.File.Path), data) // a link stays a link
}

func replaceFile(path string, data []byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithExistingPermissions(), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	var old unix.Stat_t
	if unix.Stat(path, &old) == nil { // after `sudo teach`, the service must still be able to read it
		_ = file.Chown(-1, int(old.Gid)) // each is refused to one who may not give it away
		_ = file.Chown(int(old.Uid), -1)
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// edited reads the file anew, since it may have been edited meanwhile.
func (t *Teach) edited(place []conf.Setting) ([]byte, error) {
	data, err := conf.ReadFile(t.File.Path)
	if err == nil {
		data, err = conf.Set(data, []string{"devices", t.Device, t.Key, t.Place}, place)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot take %q under `%s`: %w; write that entry out plainly, or choose another name", t.File.Path, t.Place, t.Key, err)
	}
	_, err = robotfile.LoadDevices(t.File.Path, func(path string) ([]byte, error) {
		if path == t.File.Path {
			return data, nil
		}
		return conf.ReadFile(path)
	}, t.File.Drivers)
	return data, err
}
