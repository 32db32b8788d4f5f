package console

import (
	"encoding/json"

	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// Held is Status for a view of one run, whose events say all but that it is held up for a person.
func (v *RobotView) Held(robot fleet.Robot) {
	v.do(func() {
		text := ""
		if robot.Live() && (robot.State == supervise.Waiting || robot.State == supervise.Paused) {
			text = describeState(robot)
		}
		if text != v.shown && text != "" {
			v.printer.Ask(text)
		}
		v.shown = text
	})
}

// Outcome says how a run that was followed has ended, and how its stop went if that is in doubt or was sent from here.
func (p *Printer) Outcome(robot string, outcome fleet.Outcome) {
	if outcome.End != nil {
		line, _ := json.Marshal(outcome.End) // it was decoded from JSON
		p.Print(outcome.End, jsonLine(line))
	} else {
		p.alarms.add(sentence("%s: the task is not known to be done: %v", robot, outcome.Unknown))
	}
	if outcome.Unconfirmed != nil {
		tally := StopTally{Printer: p}
		tally.Add(robot, outcome.Unconfirmed)
		tally.Conclude()
	} else if outcome.Stopped {
		p.Ask(sentence("%s: stop confirmed", robot))
	}
}
