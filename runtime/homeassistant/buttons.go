package homeassistant

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

// A press cannot carry the status's token. In an entity, each turn of it would be a row in the recorder. In a discovery
// message, it would keep Home Assistant from ever announcing its start, for which it awaits 5 s without one.
// So a press has a ticket, which ties it to the robot's present rest, and a time, which makes it expire.
func (l *Link) startButton(task string) component {
	return component{
		Platform: "button", Name: "Start " + task, CommandTopic: pressChannel.Of(l.robot), Press: task,
		CommandTemplate: "{{ this.attributes.ticket }} {{ now().timestamp() | int }} {{ value }}",
		AttributesTopic: stateChannel.Of(l.robot), AttributesTemplate: `{"ticket": "{{ value_json.ticket }}"}`,
	}
}

// ticket changes with each process, run, stop and press.
func (l *Link) ticket(status supervise.Status) string {
	if status.State != supervise.Idle { // or a press made during a run could start another at its end
		return "none"
	}
	stops := 0
	for _, count := range status.Stops {
		stops += count
	}
	return fmt.Sprintf("%s/%s/%d/%d", status.Instance, status.Run, stops, l.presses.Load())
}

// handlePress builds the command itself, so that whoever may press can start these tasks and do nothing else.
func (l *Link) handlePress(m broker.Message) {
	ticket, rest, _ := strings.Cut(string(m.Payload), " ")
	made, task, _ := strings.Cut(rest, " ")
	seconds, _ := strconv.ParseInt(made, 10, 64) // no time is a time long past
	status, _ := l.supervisor.Status()
	current := ticket == l.ticket(status)
	if current {
		l.presses.Add(1) // even if it is refused, so that no replay succeeds in its place
	}
	refuse := func(why string) { l.lastPress.Store(new(cut("refused: " + why))) }
	switch {
	case !slices.Contains(l.tasks, task):
		refuse("that task has no button; list it under supervisor.home_assistant.buttons, and serve the robot")
	case status.State != supervise.Idle:
		refuse("the robot was " + string(status.State) + ", and a task starts only when it is idle")
	case !current:
		refuse("the press was a repeat, or from before the last change of state; press again")
	case time.Since(time.Unix(seconds, 0)).Abs() > supervise.TokenLife:
		refuse("the press came late, or the clocks differ; check the time on the robot and in Home Assistant")
	default:
		// The token is from the status that the ticket was held to, so a stop since then voids it.
		command, _ := json.Marshal(supervise.Command{Command: supervise.Start, Token: status.Token, Task: task}) // text always encodes
		l.supervisor.Receive(command, m.Retained, func(ack supervise.Ack) {
			if ack.OK {
				l.lastPress.Store(new(cut("started " + task)))
			} else {
				refuse(ack.Error)
			}
		})
	}
}
