package robot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// A Lesson is one place that a person teaches one device.
type Lesson struct {
	// File has none of the robot file's actions, which may name the place already.
	// For a device that is Jogged it has `home`, and an action for each axis that takes JogParam.
	File   *File
	Device string
	Place  string
	Hint   string // the comment on the place's line, which says how to teach it
	*driver.Places

	more []driver.Driver
}

// JogParam is the distance of a jog, in the device's unit.
const JogParam = "jog_by"

// NewLesson reads a robot file, and checks that the place could be saved in it.
// device may be empty if only one can be taught.
func NewLesson(path, device, place string, more ...driver.Driver) (*Lesson, error) {
	if strings.TrimSpace(place) == "" || len(place) > 64 || strings.ContainsFunc(place, unicode.IsControl) {
		return nil, fmt.Errorf("%.70q cannot name a place; use a word or two, such as above_bin", place)
	}
	l, err := loadSetting(path, more)
	if err != nil {
		return nil, err
	}
	d, err := l.pupil(device)
	if err != nil {
		return nil, err
	}
	hint := l.doc.Root().Get("devices").Get(d.name).Get(d.Places.Key).Get(place).Comment()
	if d.Places.Jogged {
		err = l.readJogs(d)
	}
	lesson := &Lesson{File: l.File, Device: d.name, Place: place, Hint: hint, Places: d.Places, more: more}
	var highest []conf.Setting
	for _, coordinate := range d.Places.Coordinates {
		highest = append(highest, settingOf(coordinate, coordinate.High))
	}
	if _, unfit := lesson.edited(highest); err != nil || unfit != nil {
		return nil, cmp.Or(err, unfit)
	}
	if err := cmp.Or(unix.Access(resolved(path), unix.W_OK), unix.Access(filepath.Dir(resolved(path)), unix.W_OK)); err != nil {
		return nil, fmt.Errorf("%s could not be saved (%w); teach into a copy that you can write to", path, err)
	}
	return lesson, nil
}

// loadSetting reads all of a file but what the robot is to do.
func loadSetting(path string, more []driver.Driver) (*loader, error) {
	l := newLoader(path, conf.ReadFile)
	if l.readSetting(more) {
		l.readOnStop(l.doc.Root().Get("on_stop"))
	}
	return l, l.doc.Err()
}

func (f *File) pupil(name string) (*device, error) {
	able := slices.DeleteFunc(slices.Clone(f.devices), func(d *device) bool { return d.Places == nil })
	names := namesOf(able, func(d *device) string { return d.name })
	switch at := slices.Index(names, name); {
	case len(able) == 0:
		return nil, fmt.Errorf("%s has no device that can tell where it is, as a Feetech arm or a GRBL machine can; write its poses by hand", f.Path)
	case at >= 0:
		return able[at], nil
	case name != "":
		return nil, fmt.Errorf("%s has no device %q that can be taught; %s", f.Path, name, conf.Suggest(name, names))
	case len(able) > 1:
		return nil, fmt.Errorf("say which device with --device: %s", strings.Join(names, " or "))
	}
	return able[0], nil
}

// readJogs gives the file actions that take a device about. As actions, they
// meet the interlocks, the latch and the trace like any other motion.
func (l *loader) readJogs(d *device) error {
	const longestTenths = 200
	text := fmt.Sprintf("actions:\n  home: {do: [%s.home]}\n", d.name)
	for _, c := range d.Places.Coordinates {
		args := l.operations[d.name+".jog"].operation.Args
		reach, distances := args[slices.IndexFunc(args, func(arg driver.Arg) bool { return arg.Name == c.Key })].Max, "0.01, -0.01"
		for tenths := 1; tenths <= longestTenths && float64(tenths)/10 <= reach; tenths++ {
			distances += fmt.Sprintf(", %g, -%[1]g", float64(tenths)/10)
		}
		text += fmt.Sprintf("  %[2]s: {when: %[1]s.homed, do: [%[1]s.jog: {%[2]s: '${%[3]s}'}], params: {%[3]s: {choices: [%[4]s], when: %[6]g <= %[1]s.%[5]s + %[3]s <= %[7]g}}}\n",
			d.name, c.Key, JogParam, distances, c.Reading, c.Low, c.High)
	}
	doc := conf.Load("the actions of teach", func(string) ([]byte, error) { return []byte(text), nil })
	l.doc, l.Limits.Options = doc, 2*longestTenths+2 // no model is asked
	l.readActions(doc.Root())
	return doc.Err()
}

func settingOf(c driver.Coordinate, value float64) conf.Setting {
	return conf.Setting{Key: c.Key, Value: strconv.FormatFloat(min(max(value, c.Low), c.High)+0, 'f', -1, 64)}
}

// Where returns the place at which the device was last read. It does no I/O.
func (l *Lesson) Where(r *Robot) (place []conf.Setting, err error) {
	now := r.view()
	if homed, _ := now.value(formula.Ref{Group: l.Device, Name: "homed"}); l.Jogged && homed != action.Flag(true) {
		return nil, errors.New("it is not homed, so its position cannot be trusted")
	}
	for _, coordinate := range l.Coordinates {
		value, err := now.value(formula.Ref{Group: l.Device, Name: coordinate.Reading})
		if err != nil {
			return nil, err
		}
		number, _ := value.Native().(float64)
		place = append(place, settingOf(coordinate, number))
	}
	return place, nil
}

// Line returns a place as the robot file has it.
func (l *Lesson) Line(place []conf.Setting) string {
	return conf.Setting{Key: l.Place, Value: conf.Flow(place)}.String()
}

// Remark is what the driver has to say of a place, or "".
func (l *Lesson) Remark(place []conf.Setting) string {
	if l.Review == nil {
		return ""
	}
	coordinates := map[string]float64{}
	for _, setting := range place {
		coordinates[setting.Key], _ = strconv.ParseFloat(setting.Value, 64) // as settingOf wrote it
	}
	return l.Review(l.Place, coordinates)
}

// Save puts the place in the robot file, which is replaced whole or not at all.
// It returns the lines that are gone from it, so that a slip can be undone.
func (l *Lesson) Save(place []conf.Setting) (replaced []string, err error) {
	before, _ := conf.ReadFile(l.File.Path) // edited reports a failure
	data, err := l.edited(place)
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(before) {
		if !bytes.Contains(data, line) {
			replaced = append(replaced, string(bytes.TrimSpace(line)))
		}
	}
	return replaced, replaceFile(resolved(l.File.Path), data) // a link stays a link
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

// edited reads the file anew, since it may have been edited during the lesson.
func (l *Lesson) edited(place []conf.Setting) ([]byte, error) {
	data, err := conf.ReadFile(l.File.Path)
	if err == nil {
		data, err = conf.Set(data, []string{"devices", l.Device, l.Key, l.Place}, place)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot take %q under `%s`: %w; write that entry out plainly, or choose another name", l.File.Path, l.Place, l.Key, err)
	}
	_, err = loadDevices(l.File.Path, func(path string) ([]byte, error) {
		if path == l.File.Path {
			return data, nil
		}
		return conf.ReadFile(path)
	}, l.more)
	return data, err
}
