package homeassistant

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

// publishButtons puts the status's token into each button's payload, so that a press expires as any command does.
// An entity that held the token would cost the recorder a row at every turn; a button's settings cost none.
func (l *Link) publishButtons(ctx context.Context, status supervise.Status) {
	topic := l.discoveryTopic("s1edge-tasks")
	if len(l.tasks) == 0 || status.State != supervise.Idle && l.published[topic] != nil {
		return
	}
	d := l.newDiscovery(pressChannel)
	for _, task := range l.tasks {
		d.add("start_"+idOf(task), component{Platform: "button", Name: "Start " + task, Press: status.Token + " " + task})
	}
	l.publishChanged(ctx, topic, d.encode())
}

// handlePress builds the command itself, so that whoever may press can start these tasks and do nothing else.
func (l *Link) handlePress(m broker.Message) {
	token, task, _ := strings.Cut(string(m.Payload), " ")
	refuse := func(why string) { l.lastPress.Store(new(cut("refused: " + why))) }
	if !slices.Contains(l.tasks, task) {
		refuse("that task has no button; list it under supervisor.home_assistant.buttons, and serve the robot")
		return
	}
	if status, _ := l.supervisor.Status(); status.State != supervise.Idle { // plainer than the token's refusal
		refuse("the robot was " + string(status.State) + ", and a task starts only when it is idle")
		return
	}
	// The id spends the token even if the start is refused, so a replay cannot succeed in its place.
	command, _ := json.Marshal(supervise.Command{ID: "press-" + token, Command: supervise.Start, Token: token, Task: task}) // text always encodes
	l.supervisor.Receive(command, m.Retained, func(ack supervise.Ack) {
		if ack.OK {
			l.lastPress.Store(new(cut("started " + task)))
		} else {
			refuse(ack.Error)
		}
	})
}
