package mqtt

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/driver"
)

// A firmware is a mqttsim.Firmware that does just what the file says: each command makes its `confirm` true.
type firmware struct {
	commands
	readings []reading
	values   []driver.Value // of each reading
}

// newFirmware starts stopped, with each other reading at zero.
func newFirmware(readings []reading, all commands) *firmware {
	f := &firmware{commands: all, readings: readings}
	for _, r := range readings {
		f.values = append(f.values, driver.Value{Kind: r.Kind})
	}
	f.Take(all.stop.message(nil))
	return f
}

func (f *firmware) Take(message driver.Message) {
	if c, args := f.find(message); c != nil {
		for _, condition := range c.confirm {
			f.values[condition.reading], _ = condition.want(args)
		}
	}
}

func (f *firmware) State() map[string][]byte {
	trees, payloads := map[string]any{}, map[string][]byte{}
	for i, r := range f.readings {
		value := f.values[i]
		leaf := map[driver.Kind]any{driver.KindNumber: value.Number, driver.KindText: value.Text, driver.KindFlag: value.Flag, driver.KindList: []string{}}[r.Kind]
		trees[r.topic] = put(trees[r.topic], r.field, leaf)
		payloads[r.topic], _ = json.Marshal(trees[r.topic]) // its numbers are finite
		for _, topic := range r.available {
			payloads[topic] = []byte("online")
		}
	}
	return payloads
}

// put returns a JSON tree with a leaf at the end of a path.
func put(tree any, at path, leaf any) any {
	if len(at) == 0 {
		return leaf
	}
	object, is := tree.(map[string]any)
	if !is {
		object = map[string]any{}
	}
	object[at[0]] = put(object[at[0]], at[1:], leaf)
	return object
}

func (f *firmware) Describe(without []string) string {
	var parts []string
	for i, r := range f.readings {
		if !slices.Contains(without, r.topic) {
			parts = append(parts, fmt.Sprintf("%s %s", r.Name, f.values[i]))
		}
	}
	return strings.Join(parts, ", ")
}
