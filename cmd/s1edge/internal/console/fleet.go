package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"s1edge/runtime/ending"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// PrintFleet lists robots: as a table, or as a line of JSON each.
func PrintFleet(out io.Writer, robots []fleet.Robot, asJSON bool) error {
	var text strings.Builder
	switch {
	case asJSON:
		for _, robot := range robots {
			text.Write(statusLine(robot))
		}
	case len(robots) == 0:
		text.WriteString("no robot has a status on this broker; start one with `s1edge serve FILE --broker URL`, or check the broker's ACL\n")
	default:
		table := newTable(&text)
		fmt.Fprintln(table, "ROBOT\tSTATE\tTASK\tSTEP\tNOTES")
		for _, robot := range robots {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\n", Line(robot.Robot), Line(stateOf(robot)),
				Line(fmt.Sprintf("%.40s", cmp.Or(robot.Task, robot.Goal, "-"))), robot.Step, Line(notesOn(robot)))
		}
		_ = table.Flush() // into memory
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// stateOf never passes off a status that may be stale as the present, nor a robot that may be moving as at rest.
func stateOf(robot fleet.Robot) string {
	switch {
	case robot.State == supervise.Offline:
		return string(robot.State)
	case !robot.Live():
		return "unheard"
	case robot.Stopping:
		return "stopping"
	case robot.Unconfirmed:
		return "unconfirmed"
	}
	return cmp.Or(string(robot.State), "unknown")
}

func notesOn(robot fleet.Robot) string {
	var notes []string
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	unheard := !robot.Live() && robot.State != supervise.Offline
	alarming := robot.Unconfirmed && (unheard || !robot.Stopping)
	note(alarming, "STOP NOT CONFIRMED")
	if unheard { // the rest of its status would read as the present
		note(true, fmt.Sprintf("it may be moving; its last status said %q", robot.State))
		return strings.Join(notes, "; ")
	}
	for _, device := range robot.Devices {
		why := strings.TrimSuffix(": "+device.Why, ": ")
		note(!device.Connected, device.Name+" is not connected"+why)
		note(device.Connected && !device.Stopped && alarming, device.Name+" may still be moving"+why)
	}
	notes = append(notes, autoNotes(robot.Status)...)
	note(robot.Pausing, "pausing")
	switch {
	case robot.Aborted:
		note(true, "aborted by an operator")
	case robot.Unconfirmed && robot.Reason == ending.Operator: // its detail says that the robot was stopped
		note(true, "an operator asked for a stop")
	default:
		note(robot.Reason != "" || robot.Detail != "", strings.TrimPrefix(string(robot.Reason)+": "+robot.Detail, ": "))
	}
	note(robot.Unsure != "", "memory is unsure: "+robot.Unsure)
	note(robot.Warning != "", robot.Warning)
	note(robot.Simulated, "simulated")
	return strings.Join(notes, "; ")
}

// statusLine gives a status a type, so that it can stand among a trace's records.
func statusLine(robot fleet.Robot) []byte {
	line, _ := json.Marshal(struct { // it was decoded from JSON, so it encodes
		Type string `json:"type"`
		Live bool   `json:"live"`
		fleet.Robot
	}{"status", robot.Live(), robot})
	return jsonLine(line)
}

// jsonLine makes valid JSON one line, and escapes what JSON allows but a terminal would obey.
func jsonLine(valid []byte) []byte {
	var compact bytes.Buffer
	_ = json.Compact(&compact, valid)
	return []byte(JSON(compact.Bytes()) + "\n")
}
