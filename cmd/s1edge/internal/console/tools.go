package console

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"s1edge/envs/outside"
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
	Tasks      []TaskInfo         `json:"tasks,omitempty"`
	Triggers   []TriggerInfo      `json:"triggers,omitempty"`
}

// A TaskInfo is a task, and the parameters that it takes.
type TaskInfo struct {
	Name   string         `json:"name"`
	Params []action.Param `json:"params,omitempty"`
}

func (t TaskInfo) String() string {
	return strings.Join(append([]string{t.Name}, TextsOf(t.Params, describeParam)...), "; ")
}

// A Tool is an action with the threshold that applies to it.
type Tool struct {
	action.Action
	Threshold float64 `json:"threshold"`
}

func withThresholds(actions []action.Action, thresholds gate.Thresholds) []Tool {
	tools := make([]Tool, len(actions))
	for i, a := range actions {
		tools[i] = Tool{a, thresholds.For(a)}
	}
	return tools
}

// ToolsOf describes a robot file.
func ToolsOf(file *robot.File) Tools {
	var tasks []TaskInfo
	for _, task := range file.Tasks() {
		tasks = append(tasks, TaskInfo{task.Name, file.TaskParams()[task.Name]})
	}
	return Tools{
		Robot: file.Name, Gate: file.Gate, Actions: withThresholds(file.Actions(), file.Gate),
		Interlocks: file.Interlocks(), Devices: file.Devices(), OnStop: file.OnStop(), Tasks: tasks, Triggers: triggerInfos(file.Triggers()),
	}
}

// Print writes the tools for people to read.
func (t Tools) Print(out io.Writer) error {
	text := field("robot", t.Robot+", with "+count(len(t.Actions), "action")) + DescribeGate(t.Gate)
	for _, tool := range t.Actions {
		text += "\n" + tool.describe()
	}
	stops := TextsOf(t.Devices, func(d robot.DeviceInfo) string {
		if d.Keeps != "" {
			d.Stop += "; but under serve, a completed task leaves it as it is, for up to " + d.Keeps
		}
		return fmt.Sprintf("%s (%s): %s", d.Name, d.Driver, d.Stop)
	})
	text += "\n" + rows("", "interlock", t.Interlocks...) + rows("", "stop", stops...) + rows("", "on_stop", t.OnStop...) +
		rows("", "task", TextsOf(t.Tasks, TaskInfo.String)...) + rows("", "trigger", TextsOf(t.Triggers, TriggerInfo.String)...)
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
	values := ValuesOf(param)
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

// OutsideTools is all that an outside environment can be made to do, and what it cannot.
type OutsideTools struct {
	Gate        gate.Thresholds       `json:"gate"`
	Actions     []Tool                `json:"actions"`
	Unsupported []outside.Unsupported `json:"unsupported"`
	Stop        bool                  `json:"stop"`
	Notes       []string              `json:"notes,omitempty"`
}

// OutsideToolsOf describes an outside environment.
func OutsideToolsOf(space *outside.Space) OutsideTools {
	tools := OutsideTools{
		Gate: space.Gate, Actions: withThresholds(space.Actions, space.Gate),
		Unsupported: append([]outside.Unsupported{}, space.Unsupported...), Stop: space.Stops, Notes: space.Notes(),
	}
	if err := space.Check(); err != nil {
		tools.Notes = append(tools.Notes, "a run would be refused: "+err.Error())
	}
	return tools
}

// Print writes a row for each tool.
func (t OutsideTools) Print(out io.Writer) error {
	fmt.Fprintf(out, "%s, %d unsupported\n", count(len(t.Actions), "action"), len(t.Unsupported))
	table := newTable(out)
	for _, tool := range t.Actions {
		params := cmp.Or(strings.Join(TextsOf(tool.Params, describeParam), "; "), "no parameters")
		why := fmt.Sprintf("needs %s, because %s", probability(tool.Threshold), tool.Why)
		if tool.Disabled {
			why = "disabled"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t(%s)\n", Line(tool.Name), tool.Risk, Line(params), why)
	}
	for _, tool := range t.Unsupported {
		fmt.Fprintf(table, "%s\tunsupported\t%s\n", Line(tool.Name), Line(tool.Why))
	}
	stop := map[bool]string{true: "the environment's own", false: "none"}[t.Stop]
	fmt.Fprint(table, "\n"+field("stop", stop)+rows("", "note", t.Notes...))
	return table.Flush()
}
