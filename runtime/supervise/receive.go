package supervise

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

const (
	// MaxCommand bounds a command's size. A long goal takes a tenth of it.
	MaxCommand = 16 << 10
	// longestID leaves room for any UUID.
	longestID = 128
	// inboxLength is how many good commands may wait. A person sends one at a time.
	inboxLength = 16
	// maxPendingAcks bounds the stops that wait to be acknowledged. Those past it still stop.
	maxPendingAcks = 256
)

// An Ack answers a command.
type Ack struct {
	ID    string `json:"id"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	// Command lets a transport keep a stop's ack when it must drop others.
	Command Verb `json:"command,omitempty"`
}

// Receive takes a command as it came over a network. retained says that it was
// stored on its way, and may be of any age. Receive never blocks, and a stop has
// begun by the time that it returns. reply is called once, from any goroutine,
// and must not block either.
func (s *Supervisor) Receive(payload []byte, retained bool, reply func(Ack)) {
	s.receive(payload, retained, false, reply)
}

// ReceiveUrgent is Receive for a second channel, on which a stop is also sent so that it overtakes other commands.
func (s *Supervisor) ReceiveUrgent(payload []byte, retained bool, reply func(Ack)) {
	s.receive(payload, retained, true, reply)
}

func (s *Supervisor) receive(payload []byte, retained, urgent bool, reply func(Ack)) {
	command, err := decode(payload)
	acknowledge := func(err error) {
		ack := Ack{ID: command.ID, OK: err == nil}
		if command.Command == Stop || handlers[command.Command] != nil {
			ack.Command = command.Command
		}
		if err != nil {
			ack.Error = err.Error()
		}
		reply(ack)
	}
	if err == nil && command.Command == Stop {
		cause := operatorStop
		if retained {
			cause.Detail += " with a retained command, which will stop it at every connection until it is cleared"
		}
		wait := s.stopOnce(command.ID, urgent, cause)
		if s.pendingAcks.TryAcquire(1) {
			go func() { acknowledge(s.reportError(wait())); s.pendingAcks.Release(1) }()
		} else {
			acknowledge(errors.New("the robot is stopping, and too many stops are waiting to hear how that went; see its status"))
		}
		return
	}
	if err == nil && retained {
		err = errors.New("a retained command may be of any age; send it without the retain flag")
	}
	if err == nil {
		err = s.admit(command)
	}
	if err == nil {
		select {
		case s.inbox <- func() { acknowledge(s.execute(command)) }:
			return
		default:
			err = errors.New("too many commands are waiting; send one at a time")
		}
	}
	acknowledge(err)
}

// A namedStop is the latest stop that came with an id. Leaving the stopped state forgets it.
type namedStop struct {
	id     string
	urgent bool
	at     time.Time
	wait   func() stop.Report
}

// stopOnce makes one stop of the two copies that come on the two channels, and of all that are
// sent again while a run is ending. A second would end the steps that follow the first.
func (s *Supervisor) stopOnce(id string, urgent bool, cause ending.Cause) (wait func() stop.Report) {
	const duplicateWindow = time.Second
	s.update(func() {
		last := s.named
		if paired := urgent != last.urgent && time.Since(last.at) < duplicateWindow; id != "" && id == last.id && (paired || s.job != nil) {
			s.named.at = time.Time{}
			wait = func() stop.Report {
				if report := last.wait(); !report.Confirmed() || !s.inDoubt() {
					return report
				}
				return s.Stop(cause)() // the first one's confirmation no longer holds
			}
			return
		}
		wait = s.latch(cause)
		s.named = namedStop{id, urgent, time.Now(), wait}
	})
	return wait
}

func (s *Supervisor) readInbox(over <-chan struct{}) {
	for {
		select {
		case execute := <-s.inbox:
			execute()
		case <-over:
			for len(s.inbox) > 0 { // each is refused, and so is not left without an ack
				(<-s.inbox)()
			}
			return
		}
	}
}

// decode is strict about every command but a stop, which needs only its name.
// It returns the ID even with an error, if there is one to be found.
func decode(payload []byte) (Command, error) {
	var head struct {
		ID      json.RawMessage `json:"id"`
		Command Verb            `json:"command"`
	}
	var err error
	if len(payload) <= 16*MaxCommand { // worth reading for its id
		err = json.Unmarshal(payload, &head)
	}
	var command Command
	var id action.Value
	const longestEscape = len(`\u0000`)
	idFits := len(head.ID) <= longestEscape*longestID+2 // a longer one is not worth decoding
	if idFits && json.Unmarshal(head.ID, &id) == nil && !id.IsNull() {
		if idFits = len(id.String()) <= longestID; idFits {
			command.ID = id.String()
		}
	}
	switch {
	case len(payload) > MaxCommand:
		return command, fmt.Errorf("the command is too long; keep it within %d bytes", MaxCommand)
	case err != nil:
		return command, fmt.Errorf(`the command is not a JSON object like {"command":"stop"}: %.100s`, err.Error())
	case head.Command == Stop:
		command.Command = Stop
		return command, nil
	case !idFits:
		return command, fmt.Errorf("the id is too long; keep it within %d bytes", longestID)
	}
	// A misspelt "task" must not start the default one.
	body := struct {
		*Command
		ID action.Value `json:"id"`
	}{Command: &command}
	strict := json.NewDecoder(bytes.NewReader(payload))
	strict.DisallowUnknownFields()
	if err := strict.Decode(&body); err != nil {
		return command, fmt.Errorf("%.100s; a command has id, command, token, and task, goal, action, params, memory or on", err.Error())
	}
	return command, nil
}

// recentIDs holds the ids of the latest commands, in two batches.
type recentIDs struct{ older, newer []string }

func (r *recentIDs) has(id string) bool {
	return slices.Contains(r.newer, id) || slices.Contains(r.older, id)
}

// add reports whether it began a new batch. The tokens must then be voided, so
// that no id is forgotten while the token that came with it is good.
func (r *recentIDs) add(id string) (turned bool) {
	const batch = 512
	if id == "" {
		return false
	}
	if r.newer = append(r.newer, id); len(r.newer) < batch {
		return false
	}
	r.older, r.newer = r.newer, nil
	return true
}
