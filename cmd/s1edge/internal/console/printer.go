package console

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"s1edge/runtime/action"
	"s1edge/runtime/checkup"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/trace"
)

// A Printer shows a run as it goes. It never blocks.
type Printer struct {
	out, alarms *queue
	asides      *queue // apart, so that a chatty child cannot crowd out an alarm
	json        bool
	lastAlarm   atomic.Pointer[string] // of the latest stop
}

// NewPrinter prints lines for people to out, or the records themselves if json is set.
func NewPrinter(out, alarms io.Writer, json bool) *Printer {
	return &Printer{out: newQueue(out, alarms), alarms: newQueue(alarms, alarms), asides: newQueue(alarms, io.Discard), json: json}
}

// Close waits for what is queued, for as long as it is being read.
func (p *Printer) Close() {
	var closing sync.WaitGroup
	for _, q := range []*queue{p.asides, p.alarms, p.out} {
		closing.Go(q.close)
	}
	closing.Wait()
}

// Field prints a labelled line for people.
func (p *Printer) Field(label, text string) {
	if !p.json {
		p.out.add(field(label, text))
	}
}

// Tell prints a labelled line that a person should see even beside JSON.
func (p *Printer) Tell(label, text string) { p.Ask(field(label, text)) }

// Aside prints a labelled line to standard error.
func (p *Printer) Aside(label, text string) { p.asides.add(field(label, text)) }

// Ask prints text that is safe already. Beside JSON it goes to standard error.
func (p *Printer) Ask(text string) {
	if p.json {
		p.alarms.add(text)
	} else {
		p.out.add(text)
	}
}

// Show is Print for a record that has no line yet.
func (p *Printer) Show(record trace.Record) {
	line, _ := trace.Encode(record) // stops and ends always encode
	p.Print(record, line)
}

// Print shows one record of a trace, which must not change afterwards.
func (p *Printer) Print(record trace.Record, line []byte) {
	if p.json {
		p.out.addLater(func() string { return JSON(line) })
	} else {
		p.out.addLater(func() string { return describe(record) })
	}
	if stop, ok := record.(*trace.Stop); ok {
		p.lastAlarm.Store(nil)
		p.Alarm(stop)
	}
}

// Alarm says that a stop is unconfirmed, if it is and its record has not said so of the same devices.
func (p *Printer) Alarm(stop *trace.Stop) {
	if stop.Confirmed {
		return
	}
	text := alarm(stop)
	if last := p.lastAlarm.Swap(&text); last == nil || *last != text {
		p.alarms.add(text)
	}
}

func describe(record trace.Record) string {
	switch record := record.(type) {
	case *trace.Header:
		return describeHeader(record)
	case *trace.Waiting:
		return field("waiting", "for "+record.For)
	case *trace.Decision:
		return describeDecision(record)
	case *trace.Unanswered:
		return fmt.Sprintf("%d  no usable answer  %.0f ms\n", record.Step, record.LatencyMS)
	case *trace.Resumed:
		return fmt.Sprintf("   resumed after a %s of %.0f s\n", Line(record.After), record.WaitedMS/1000)
	case *trace.Result:
		if record.Shadow {
			return "   " + Line(record.Text) + "\n"
		}
		verdict := map[bool]string{true: "ok", false: "NOT OK"}[record.OK]
		return fmt.Sprintf("   %s after %.1f s: %s\n", verdict, record.DurationMS/1000, Line(record.Text))
	case *trace.Stop:
		return "\n" + describeStop(record)
	case *trace.End:
		return describeEnd(record)
	}
	return ""
}

func describeHeader(header *trace.Header) string {
	robot := header.Robot
	if header.Simulated {
		robot += " (simulated: no hardware is involved)"
	}
	text := field("robot", robot) + field("goal", strings.Join(strings.Fields(header.Goal), " ")) +
		field("model", header.Model) + DescribeGate(header.Gate)
	if name, byTrigger := strings.CutPrefix(header.StartedBy, "trigger:"); byTrigger {
		text += field("trigger", name)
	}
	if len(header.Memory) > 0 {
		pairs := TextsOf(header.Memory, func(kept action.Field) string { return kept.Name + "=" + kept.Value.String() })
		text += field("memory", strings.Join(pairs, ", "))
	}
	for _, note := range header.Notes {
		text += field("note", note)
	}
	return text + "\n"
}

func describeDecision(decision *trace.Decision) string {
	if len(decision.Judgments) == 0 {
		return fmt.Sprintf("%d  %s  chosen by the %s\n", decision.Step, Line(decision.String()), Line(decision.By))
	}
	text := fmt.Sprintf("%d  %s  p=%s weakest=%s needs=%s  %.0f ms\n", decision.Step, Line(decision.String()),
		probability(decision.Judgments[0].Probability), probability(decision.Weakest), probability(decision.Threshold), decision.LatencyMS)
	if filtering := decision.Filter; filtering != nil && filtering.Error != "" {
		text += "   the filter failed, so both ends of the text were shown: " + Line(filtering.Error) + "\n"
	}
	if decision.Verdict == gate.Escalate { // what it could not choose may be why
		for _, w := range decision.Withheld[:min(len(decision.Withheld), 6)] {
			if w.Param != "" {
				text += "   " + Line(fmt.Sprintf("%s(%s=%s) was not offered: %s", w.Action, w.Param, w.Value, w.Why)) + "\n"
			}
		}
	}
	if decision.Verdict == gate.Refused {
		text += "   refused: " + Line(decision.Why) + "\n"
	}
	return text
}

// describeStop says how each device took a stop.
func describeStop(stop *trace.Stop) string {
	text := ""
	for _, device := range stop.Devices {
		switch device.Outcome {
		case trace.Confirmed:
			text += field("stop", fmt.Sprintf("%s confirmed in %.1f ms", device.Device, device.LatencyMS))
		case trace.Kept:
			text += field("stop", device.Device+" is kept as it is")
		case trace.Unconfirmed:
			text += field("stop", device.Device+" NOT CONFIRMED")
		}
	}
	if stop.OnStop != "" {
		text += field("on_stop", stop.OnStop)
	}
	return text
}

// alarm is the loud report of a stop that was not confirmed.
func alarm(stop *trace.Stop) string {
	text := "\n*** STOP NOT CONFIRMED: THE ROBOT MAY STILL BE MOVING. USE ITS POWER SWITCH. ***\n"
	for _, device := range stop.Devices {
		if device.Outcome == trace.Unconfirmed {
			text += Line(fmt.Sprintf("%s, after %s: %s", device.Device, count(device.Attempts, "attempt"), device.Error)) + "\n"
		}
	}
	return text + "\n"
}

func describeEnd(end *trace.End) string {
	text := field("end", fmt.Sprintf("%s (%s) after %s, %d executed", end.Status, end.Reason, count(end.Steps, "step"), end.Executed))
	if end.Status == ending.Completed && end.GoalMet != nil && !*end.GoalMet {
		text += field("goal", "NOT MET, by the environment's own account")
	}
	if end.Status != ending.Completed {
		text += field("why", end.Detail) + field("next", advice[end.Reason])
	}
	return text
}

// PrintFindings prints a checkup, and reports whether the robot passed.
func PrintFindings(out io.Writer, findings []checkup.Finding) (passed bool) {
	graded := map[checkup.Grade]int{}
	for _, finding := range findings {
		graded[finding.Grade]++
		fmt.Fprintf(out, "%-5s %s", finding.Grade, field(Line(finding.Subject), finding.Text))
	}
	fmt.Fprintf(out, "\n%s and %s. Nothing was moved.\n", count(graded[checkup.Failure], "failure"), count(graded[checkup.Warning], "warning"))
	return graded[checkup.Failure] == 0
}
