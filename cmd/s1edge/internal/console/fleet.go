package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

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
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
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

// stateOf never passes off a status that may be stale as the present.
func stateOf(robot fleet.Robot) string {
	if !robot.Live() && robot.State != supervise.Offline {
		return "unheard"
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
	note(robot.Unconfirmed, "STOP NOT CONFIRMED")
	note(!robot.Live() && robot.State != supervise.Offline, fmt.Sprintf("its last status said %q", robot.State))
	note(robot.Pausing, "pausing")
	note(robot.Reason != "" || robot.Detail != "", strings.TrimPrefix(string(robot.Reason)+": "+robot.Detail, ": "))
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
	var compact, safe bytes.Buffer
	_ = json.Compact(&compact, valid)
	for _, r := range compact.String() {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return append(safe.Bytes(), '\n')
}
