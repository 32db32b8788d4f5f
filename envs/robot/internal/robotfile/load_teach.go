package robotfile

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// JogParam is the distance of a jog, in the device's unit.
const JogParam = "jog_by"

// LoadToTeach reads a file without its actions, which may name the place already. It returns the device to
// teach, whose name may be left out if there is only one, and the comment on the place's line.
func LoadToTeach(path, name, place string, more []driver.Driver) (file *File, d *Device, hint string, err error) {
	l := newLoader(path, conf.ReadFile, more)
	if l.readSetup() {
		l.readOnStop(l.doc.Root().Get("on_stop"))
	}
	if err = l.doc.Err(); err == nil {
		d, err = l.teachable(name)
	}
	if err != nil {
		return nil, nil, "", err
	}
	hint = l.doc.Root().Get("devices").Get(d.Name).Get(d.Places.Key).Get(place).Comment()
	if d.Places.Jogged {
		err = l.readJogs(d)
	}
	return l.File, d, hint, err
}

func (f *File) teachable(name string) (*Device, error) {
	able := slices.DeleteFunc(slices.Clone(f.Devices), func(d *Device) bool { return d.Places == nil })
	names := namesOf(able, func(d *Device) string { return d.Name })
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
func (l *loader) readJogs(d *Device) error {
	const longestTenths = 200
	text := fmt.Sprintf("actions:\n  home: {do: [%s.home]}\n", d.Name)
	for _, c := range d.Places.Coordinates {
		args := l.operations[d.Name+".jog"].Operation.Args
		reach, distances := args[slices.IndexFunc(args, func(arg driver.Arg) bool { return arg.Name == c.Key })].Max, "0.01, -0.01"
		for tenths := 1; tenths <= longestTenths && float64(tenths)/10 <= reach; tenths++ {
			distances += fmt.Sprintf(", %g, -%[1]g", float64(tenths)/10)
		}
		text += fmt.Sprintf("  %[2]s: {when: %[1]s.homed, do: [%[1]s.jog: {%[2]s: '${%[3]s}'}], params: {%[3]s: {choices: [%[4]s], when: %[6]g <= %[1]s.%[5]s + %[3]s <= %[7]g}}}\n",
			d.Name, c.Key, JogParam, distances, c.Reading, c.Low, c.High)
	}
	doc := conf.Load("the actions of teach", func(string) ([]byte, error) { return []byte(text), nil })
	l.doc, l.Limits.Options = doc, 2*longestTenths+2 // no model is asked
	l.readActions(doc.Root())
	return doc.Err()
}
