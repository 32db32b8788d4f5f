package console

import (
	"context"
	"sync"
	"time"

	"s1edge/runtime/fleet"
	"s1edge/runtime/trace"
)

// A RobotView shows one remote robot as a Fleet hears it. It never blocks.
type RobotView struct {
	mu      sync.Mutex
	printer *Printer // nil once closed
	name    string
	linked  bool
	last    *fleet.Robot
	shown   string
	live    bool // as the last line of JSON said
}

// NewRobotView shows the named robot on printer.
func NewRobotView(printer *Printer, name string) *RobotView {
	return &RobotView{printer: printer, name: name}
}

// Close lets go of the printer, since a message may still be on its way.
func (v *RobotView) Close() { v.do(func() { v.printer = nil }) }

func (v *RobotView) do(work func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.printer != nil {
		work()
	}
}

// Link shows a change in the connection.
func (v *RobotView) Link(why error) {
	v.do(func() {
		if v.linked = why == nil; v.linked {
			v.printer.Tell("broker", "connected, and watching "+v.name)
		} else {
			v.printer.Tell("broker", why.Error())
		}
	})
}

// Status shows a status: every one as JSON, and for people only what is new.
func (v *RobotView) Status(robot fleet.Robot) {
	v.do(func() {
		if v.last = &robot; v.printer.json {
			v.showJSON()
		} else if !robot.Heard.IsZero() { // a stored one waits, since a live robot is about to be heard
			v.showState()
		}
	})
}

// Event shows one line of the robot's trace.
func (v *RobotView) Event(_ string, line []byte) {
	record, _ := trace.Decode(line) // one of an unknown type is shown only as JSON
	v.do(func() { v.printer.Print(record, jsonLine(line)) })
}

// Refresh shows, until ctx is done, what no message tells: that none has come.
func (v *RobotView) Refresh(ctx context.Context) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-tick:
			v.do(v.showState)
		case <-ctx.Done():
			return
		}
	}
}

func (v *RobotView) showJSON() {
	v.live = v.last.Live()
	v.printer.out.add(string(statusLine(*v.last)))
}

func (v *RobotView) showState() {
	if v.printer.json {
		if v.live && !v.last.Live() {
			v.showJSON()
		}
		return
	}
	var text string
	switch {
	case v.last != nil:
		text = describeState(*v.last)
	case v.linked:
		text = field("state", "unknown: "+v.name+" has no status yet; check its name, and that it is running")
	}
	if text != v.shown {
		v.shown = text
		v.printer.out.add(text)
	}
}

func describeState(robot fleet.Robot) string {
	state := stateOf(robot)
	if notes := notesOn(robot); notes != "" {
		state += " (" + notes + ")"
	}
	if robot.Handoff == nil || !robot.Live() {
		return field("state", state)
	}
	return field("state", state) + describeHandoff(*robot.Handoff) +
		field("next", "with `s1edge ctl`: choose ROBOT ACTION [NAME=VALUE…], resume ROBOT to ask the model again, or abort ROBOT")
}
