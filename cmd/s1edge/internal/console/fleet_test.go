package console

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/fleet"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

func TestTextFromARobotStaysText(t *testing.T) {
	const sly = "\x1b[2J\u009b\u202e\x7f\r\nforged"
	robot := fleet.Robot{Heard: time.Now(), Status: supervise.Status{
		Robot: sly, State: sly, Reason: sly, Detail: sly, Task: sly, Unsure: sly, Warning: sly,
		Devices: []supervise.Device{{Name: sly, Why: sly}},
		Handoff: &loop.Handoff{Detail: sly, Odds: []loop.Odds{{Action: sly}}, Offers: action.Offers{{Name: sly, Risk: sly}}},
	}}
	for _, asJSON := range []bool{false, true} {
		var out, alarms, list bytes.Buffer
		printer := NewPrinter(&out, &alarms, asJSON)
		view := NewRobotView(printer, "arm")
		view.Status(robot)
		for _, record := range []trace.Record{
			&trace.Header{Robot: sly, Goal: sly}, &trace.Decision{Call: action.Call{Action: sly}, By: sly}, &trace.Result{Text: sly},
			&trace.Stop{Devices: []trace.DeviceStop{{Device: sly, Outcome: trace.Unconfirmed, Error: sly}}}, &trace.End{Reason: sly, Detail: sly},
		} {
			line, _ := trace.Encode(record)
			view.Event("arm", line)
		}
		view.Event("arm", []byte("{\r\n\"type\": \"from a later version\"}"))
		printer.Ack("arm", supervise.Start, robot, fleet.Refusal(sly))
		printer.RobotWarning(robot)
		(&StopTally{Printer: printer}).Add(sly, fleet.Refusal(sly))
		printer.Close()
		if err := PrintFleet(&list, []fleet.Robot{robot}, asJSON); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{out.String(), alarms.String(), list.String()} {
			if strings.ContainsAny(text, "\x1b\u009b\u202e\x7f\r") || strings.Contains(text, "\nforged") || !strings.Contains(text, "forged") {
				t.Errorf("with JSON %t: %q", asJSON, text)
			}
		}
		for line := range strings.Lines(out.String() + list.String()) {
			if asJSON && !json.Valid([]byte(line)) {
				t.Errorf("not JSON: %q", line)
			}
		}
	}
}

func TestAViewShowsEachStateOnceAndNoStoredOneAsLive(t *testing.T) {
	var out, alarms bytes.Buffer
	printer := NewPrinter(&out, &alarms, false)
	view := NewRobotView(printer, "arm")
	view.Status(fleet.Robot{Status: supervise.Status{State: supervise.Running}})
	view.do(view.showState) // as Refresh does
	for _, token := range []string{"one", "two"} {
		view.Status(fleet.Robot{Heard: time.Now(), Status: supervise.Status{State: supervise.Idle, Token: token}})
	}
	view.Close()
	view.Status(fleet.Robot{Heard: time.Now()})
	printer.Close()
	if want := "state     unheard (it may be moving; its last status said \"running\")\nstate     idle\n"; out.String() != want {
		t.Errorf("it showed:\n%s", &out)
	}
}

func TestNoRobotInDoubtReadsAsAtRest(t *testing.T) {
	stopped := supervise.Status{State: supervise.Stopped, Reason: "operator", Detail: "an operator stopped the robot", Unconfirmed: true}
	stopping, silent := stopped, stopped
	stopping.Stopping, stopping.Devices = true, []supervise.Device{{Name: "base", Connected: true}}
	silent.Devices = []supervise.Device{{Name: "base", Connected: true, Why: "no reply"}, {Name: "lamp", Connected: true, Stopped: true}}
	for want, status := range map[string]supervise.Status{
		"stopping (an operator asked for a stop)":                                                            stopping,
		"unconfirmed (STOP NOT CONFIRMED; base may still be moving: no reply; an operator asked for a stop)": silent,
		"unconfirmed (STOP NOT CONFIRMED; base is not connected)":                                            {State: supervise.Idle, Unconfirmed: true, Devices: []supervise.Device{{Name: "base"}}},
		"idle (aborted by an operator)":                                                                      {State: supervise.Idle, Reason: "no_confident_action", Aborted: true},
	} {
		if got := describeState(fleet.Robot{Status: status, Heard: time.Now()}); got != field("state", want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
