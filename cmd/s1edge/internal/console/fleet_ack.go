package console

import (
	"errors"
	"fmt"
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// Ack says how a robot took a command, and the state that it is in now.
func (p *Printer) Ack(robot string, verb supervise.Verb, now fleet.Robot, err error) {
	switch _, refused := errors.AsType[fleet.Refusal](err); {
	case err == nil:
		p.out.add(sentence("%s: %s ok; it is %s", robot, verb, stateOf(now)))
	case refused:
		p.alarms.add(sentence("%s: %s refused: %v", robot, verb, err))
	case errors.Is(err, fleet.ErrNoAck):
		p.alarms.add(sentence("%s: %s may or may not have been carried out: %v", robot, verb, err))
	default:
		p.alarms.add(sentence("%s: %s not sent: %v", robot, verb, err))
	}
}

// RobotWarning passes on the warning in a robot's status, if it has one.
func (p *Printer) RobotWarning(robot fleet.Robot) {
	if robot.Warning != "" {
		p.alarms.add(sentence("%s: warning: %s", robot.Robot, robot.Warning))
	}
}

// StrangeMemory warns of each value that the robot's file does not know, since its conditions compare text exactly.
func (p *Printer) StrangeMemory(robot fleet.Robot, given action.Fields) {
	for _, field := range given {
		if known := robot.MemoryValues[field.Name]; len(known) > 0 && !slices.Contains(known, field.Value.String()) {
			p.alarms.add(sentence("%s: warning: its file does not know %q for %s; it knows %q", robot.Robot, field.Value.String(), field.Name, known))
		}
	}
}

// LinkTrouble says at once that a stop is not getting through.
func (p *Printer) LinkTrouble(why error) {
	if why != nil {
		p.alarms.add(sentence("%v; still trying, but do not wait: use the power switch", why))
	}
}

// A StopTally reports stops as they are answered, and sums them up.
type StopTally struct {
	Printer             *Printer
	stopped, unanswered int
}

// Add reports how one robot took its stop.
func (t *StopTally) Add(robot string, err error) {
	switch {
	case err == nil:
		t.stopped++
		t.Printer.out.add(sentence("%s: stop confirmed", robot))
	case errors.Is(err, fleet.ErrSignedOff):
		t.stopped++
		t.Printer.out.add(sentence("%s: %v", robot, err))
	default:
		t.unanswered++
		t.Printer.alarms.add(sentence("%s: STOP NOT CONFIRMED: %v", robot, err))
	}
}

// Conclude reports whether all are known to have stopped, and is loud if not.
// Finding no robot is a failure: it is what the wrong broker looks like.
func (t *StopTally) Conclude() bool {
	total := t.stopped + t.unanswered
	if total == 0 {
		t.Printer.alarms.add("no robot has a status on this broker, so none was stopped; check the URL and the broker's ACL\n")
	} else if total > 1 {
		t.Printer.out.add(sentence("%d of %d robots are known to have stopped", t.stopped, total))
	}
	if total == 0 || t.unanswered > 0 {
		t.Printer.alarms.add("\n*** A ROBOT MAY STILL BE MOVING. USE ITS POWER SWITCH. ***\n")
		return false
	}
	return true
}

func sentence(format string, args ...any) string { return Line(fmt.Sprintf(format, args...)) + "\n" }
