package console

import (
	"fmt"
	"time"

	"s1edge/boards"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trigger"
)

// ParseOnOff reads the word after the command auto.
func ParseOnOff(word string) (bool, error) {
	if word != "on" && word != "off" {
		return false, fmt.Errorf("auto takes on or off, not %q", word)
	}
	return word == "on", nil
}

// Serving says how a robot stands as it begins to be served.
func (p *Printer) Serving(status supervise.Status) {
	switch {
	case status.Auto:
		p.Tell("serving", status.Robot+" is in AUTOMATIC mode, and may start a task at any moment")
	case status.State == supervise.Stopped:
		p.Tell("serving", status.Robot+" is stopped: "+status.Detail)
	default:
		p.Tell("serving", status.Robot+" is idle, and waits for a task")
	}
}

// A TriggerInfo is a trigger, as `tools` shows it.
type TriggerInfo struct {
	Name  string    `json:"name"`
	Task  string    `json:"task"`
	Rule  string    `json:"rule"`
	Retry string    `json:"retry,omitempty"`
	Next  time.Time `json:"next,omitzero"`
}

func triggerInfos(triggers []trigger.Trigger) (infos []TriggerInfo) {
	now, set := boards.Now()
	for _, t := range triggers {
		info := TriggerInfo{Name: t.Name, Task: t.Task, Rule: t.Rule}
		if set {
			info.Next = t.Cron.Next(now)
		}
		if t.Retry.Times > 0 {
			info.Retry = fmt.Sprintf("%s after %s", count(t.Retry.Times, "time"), t.Retry.After) + map[bool]string{true: ", even midway"}[t.Retry.Midway]
		}
		infos = append(infos, info)
	}
	return infos
}

func (t TriggerInfo) String() string {
	text := fmt.Sprintf("%s starts %s %s", t.Name, t.Task, t.Rule)
	if !t.Next.IsZero() {
		text += "; next at " + t.Next.Format(minutes)
	}
	if t.Retry != "" {
		text += "; retried " + t.Retry
	}
	return text
}

const minutes = "Mon 2 Jan 15:04"

// autoNotes say what a robot will do by itself.
func autoNotes(status supervise.Status) (notes []string) {
	for _, device := range status.Devices {
		if device.Kept && status.State == supervise.Idle {
			notes = append(notes, device.Name+" is kept as its task left it")
		}
	}
	if !status.Auto {
		return notes
	}
	notes = append(notes, "AUTOMATIC")
	if status.RetryInMS > 0 {
		notes = append(notes, "a retry is due")
	}
	var next supervise.Trigger
	for _, t := range status.Triggers {
		if !t.Next.IsZero() && (next.Next.IsZero() || t.Next.Before(next.Next)) {
			next = t
		}
		if t.Skipped != "" {
			notes = append(notes, t.Name+" was skipped: "+t.Skipped)
		}
	}
	if next.Name != "" {
		notes = append(notes, "next is "+next.Name+", at "+next.Next.Format(minutes))
	}
	return notes
}
