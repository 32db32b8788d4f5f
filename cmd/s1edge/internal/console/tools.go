package console

import (
	"fmt"
	"io"
	"strings"

	"s1edge/envs/robot"
	"s1edge/runtime/action"
	"s1edge/runtime/gate"
)

// Tools is all that a robot can be made to do, and what stops it.
type Tools struct {
	Robot      string             `json:"robot"`
	Gate       gate.Thresholds    `json:"gate"`
	Actions    []Tool             `json:"actions"`
	Interlocks []string           `json:"interlocks"`
	Devices    []robot.DeviceInfo `json:"devices"`
	OnStop     []string           `json:"on_stop"`
}

// A Tool is an action with the threshold that applies to it.
type Tool struct {
	action.Action
	Threshold float64 `json:"threshold"`
}

// ToolsOf describes a robot file.
func ToolsOf(file *robot.File) Tools {
	tools := Tools{Robot: file.Name, Gate: file.Gate, Actions: []Tool{}, Interlocks: file.Interlocks(), Devices: file.Devices(), OnStop: file.OnStop()}
	for _, a := range file.Actions() {
		tools.Actions = append(tools.Actions, Tool{a, file.Gate.For(a)})
	}
	return tools
}

// Print writes the tools for people to read.
func (t Tools) Print(out io.Writer) error {
	text := field("robot", t.Robot+", with "+count(len(t.Actions), "action")) + field("gate", thresholds(t.Gate))
	for _, tool := range t.Actions {
		text += "\n" + tool.describe()
	}
	var stops []string
	for _, device := range t.Devices {
		stops = append(stops, fmt.Sprintf("%s (%s): %s", device.Name, device.Driver, device.Stop))
	}
	text += "\n" + rows("", "interlock", t.Interlocks...) + rows("", "stop", stops...) + rows("", "on_stop", t.OnStop...)
	_, err := io.WriteString(out, text)
	return err
}

func (t Tool) describe() string {
	const indent = "  "
	text := fmt.Sprintf("%s  %s, needs %s", Line(t.Name), t.Risk, probability(t.Threshold))
	if t.Disabled {
		text += " (disabled)"
	}
	text += "\n" + rows(indent, "about", strings.Join(strings.Fields(t.Description), " ")) +
		rows(indent, "tier", fmt.Sprintf("%s, because %s", t.Risk, t.Why)) + rows(indent, "when", t.When)
	for _, param := range t.Params {
		text += rows(indent, "param", describeParam(param))
	}
	text += rows(indent, "do", t.Steps...) + rows(indent, "expect", t.Expect) + rows(indent, "remember", t.Remember...)
	if t.Repeats > 1 {
		text += rows(indent, "repeats", fmt.Sprint(t.Repeats))
	}
	return text
}

func describeParam(param action.Param) string {
	values := make([]string, len(param.Options))
	for i, option := range param.Options {
		values[i] = option.Value.String()
	}
	text := param.Name + ": " + map[action.Kind]string{
		action.KindChoices: strings.Join(values, " | "),
		action.KindLevels:  strings.Join(values, " < "),
		action.KindFlag:    "true or false",
		action.KindFrom:    "from " + param.From,
	}[param.Kind]
	if param.When != "" {
		text += ", when " + param.When
	}
	if param.Optional {
		text += fmt.Sprintf(" (optional, default %s)", param.Default)
	}
	return text
}

// rows lists the texts that are not empty, under one label.
func rows(indent, label string, texts ...string) string {
	lines := ""
	for _, text := range texts {
		if text != "" {
			lines, label = lines+indent+field(label, text), ""
		}
	}
	return lines
}
