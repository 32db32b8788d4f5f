package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/runtime/action"
	"s1edge/runtime/fleet"
)

// A schema is as much of JSON Schema as the tools need.
type schema struct {
	Type        string            `json:"type,omitempty"`
	Description string            `json:"description,omitempty"`
	Enum        []action.Value    `json:"enum,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
	Others      *bool             `json:"additionalProperties,omitempty"`
}

func object(properties map[string]schema, required ...string) schema {
	return schema{Type: "object", Properties: properties, Required: required, Others: new(false)}
}

// offer adds values to the choices, and what they mean to the description.
func (s *schema) offer(meaning string, values ...action.Value) {
	for _, value := range values {
		if !slices.Contains(s.Enum, value) {
			s.Enum = append(s.Enum, value)
		}
	}
	if !strings.Contains(s.Description, meaning) {
		s.Description = strings.TrimSpace(s.Description + " " + meaning)
	}
}

var statusTool = &sdk.Tool{
	Name:        "status",
	Description: "See each robot: its state, whether it can take a task, its tasks with their parameters, and the facts that it knows now. Nothing moves.",
	InputSchema: object(map[string]schema{}),
	Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true},
}

var stopTool = &sdk.Tool{
	Name: "stop",
	Description: "Stop now, also while another call is under way. Name a robot to stop it whoever started it, or set all to stop every robot. " +
		"With neither, it stops only the tasks that you started. A robot that is stopped stays so until a person resets it.",
	InputSchema: object(map[string]schema{
		"robot": {Type: "string", Description: "The robot to stop."},
		"all":   {Type: "boolean", Description: "Stop every robot."},
	}),
	Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true},
}

// startTool lists the choices of all the robots together, for a model that only picks. Each robot checks its own.
func startTool(robots []fleet.Robot, allowGoals bool) *sdk.Tool {
	robot, task := schema{Type: "string", Description: "Which robot?"}, schema{Type: "string", Description: "Which of its tasks?"}
	params := object(map[string]schema{})
	params.Description = "Values for the task's own parameters, which status lists."
	for _, r := range robots {
		robot.offer("", action.Text(r.Robot))
		for _, name := range r.Tasks {
			task.offer(fmt.Sprintf("%s: %q.", name, r.Goals[name]), action.Text(name))
			for _, param := range r.TaskParams[name] {
				member := params.Properties[param.Name]
				member.offer(fmt.Sprintf("The %s of the task %s.", param.Name, name), choicesOf(param)...)
				params.Properties[param.Name] = member
			}
		}
	}
	input := object(map[string]schema{"robot": robot, "task": task, "params": params}, "robot", "task")
	if allowGoals {
		input.Properties["goal"], input.Required = schema{Type: "string", Description: "A goal in plain words, in place of a task."}, []string{"robot"}
	}
	return &sdk.Tool{
		Name: "start_task",
		Description: "Have an idle robot carry out a task, and return how that ended. The robot moves, and it may take minutes. " +
			"If the robot asks for a person, the call waits for them. Cancelling the call stops the robot.",
		InputSchema: input,
		Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true)},
	}
}

func choicesOf(param action.Param) (values []action.Value) {
	for _, option := range param.Options {
		values = append(values, option.Value)
	}
	return values
}
