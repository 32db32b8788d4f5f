package console

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"s1edge/runtime/supervise"
)

var prompts = map[supervise.State]string{
	supervise.Waiting: "choose ACTION [NAME=VALUE…], resume to ask the model again, or abort",
	supervise.Paused:  "resume or abort, since the robot is paused",
	supervise.Idle:    "start [TASK], or goal TEXT",
	supervise.Stopped: "reset once the robot is safe, since it is stopped",
}

// A terminalSupervisor is the terminal as one of a robot's supervisors.
type terminalSupervisor struct {
	supervisor *supervise.Supervisor
	printer    *Printer
	shown      supervise.Status // what the person was last asked about
}

// Attend shows each handoff, and carries out the commands typed on input, until
// ctx is done. If the terminal is the only supervisor, a handoff that comes
// after the end of input is aborted. The channel closes when it has left.
func Attend(ctx context.Context, supervisor *supervise.Supervisor, input io.Reader, printer *Printer, alone bool) <-chan struct{} {
	a := &terminalSupervisor{supervisor: supervisor, printer: printer}
	typed, left := make(chan supervise.Command, 16), make(chan struct{})
	go a.read(input, typed)
	go func() {
		defer close(left)
		for ctx.Err() == nil {
			status, changed := supervisor.Status()
			a.show(status)
			if typed == nil && alone && status.State == supervise.Waiting {
				a.do(supervise.Command{Command: supervise.Abort, Token: status.Token})
			}
			select {
			case command, more := <-typed:
				if more {
					a.do(command)
				} else {
					typed = nil
				}
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return left
}

// read stamps each line with the token of the moment at which it was entered,
// so that one typed ahead cannot answer a question that came later.
func (a *terminalSupervisor) read(input io.Reader, typed chan<- supervise.Command) {
	defer close(typed)
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, math.MaxInt) // a long paste must not leave the terminal deaf to a stop
	for lines.Scan() {
		status, _ := a.supervisor.Status()
		command, err := parseCommand(lines.Text())
		switch command.Token = status.Token; {
		case err != nil:
			a.printer.Tell("refused", err.Error())
		case command.Command == supervise.Stop:
			a.stop()
		case command.Command != "":
			select {
			case typed <- command:
			default:
				a.printer.Tell("refused", "too many commands are waiting")
			}
		}
	}
}

// stop waits behind nothing, and has begun before the next line is read.
func (a *terminalSupervisor) stop() {
	a.supervisor.Receive([]byte(`{"command":"stop"}`), false, func(ack supervise.Ack) {
		if !ack.OK {
			a.printer.Tell("refused", "stop: "+ack.Error)
		}
	})
}

func (a *terminalSupervisor) do(command supervise.Command) {
	if err := a.supervisor.Do(command); err != nil {
		a.printer.Tell("refused", string(command.Command)+": "+err.Error())
	}
}

func (a *terminalSupervisor) show(status supervise.Status) {
	text := ""
	if status.Handoff != nil {
		text = describeHandoff(*status.Handoff)
		if was := a.shown.Handoff; was != nil && was.Step == status.Handoff.Step && was.Offers.Same(status.Handoff.Offers) {
			return
		}
	} else if status.State == a.shown.State && status.Serving == a.shown.Serving {
		return
	}
	a.shown = status
	if prompt := prompts[status.State]; prompt != "" && (status.Serving || status.State == supervise.Waiting || status.State == supervise.Paused) {
		a.printer.Ask(text + field("type", prompt))
	}
}

// parseCommand reads a line such as `choose pick pad=left` or `remember left=red block`.
func parseCommand(line string) (supervise.Command, error) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	rest = strings.TrimSpace(rest)
	command := supervise.Command{Command: supervise.Verb(strings.ToLower(verb))}
	var err error
	switch command.Command {
	case supervise.Start:
		words := strings.Fields(rest) // a task's name may hold spaces
		first := slices.IndexFunc(append(words, "="), func(word string) bool { return strings.Contains(word, "=") })
		command.Task = strings.Join(words[:first], " ")
		command.Params, err = ParseFields(splitPairs(strings.Join(words[first:], " ")))
	case "goal":
		if command.Command, command.Goal = supervise.Start, rest; rest == "" {
			err = errors.New("say what to achieve, as in: goal Put the red block on the left pad")
		}
	case supervise.Choose:
		command.Action, rest, _ = strings.Cut(rest, " ")
		command.Params, err = ParseFields(splitPairs(rest))
	case supervise.Auto:
		command.On, err = ParseOnOff(rest)
	case supervise.Remember:
		command.Memory, err = ParseFields(splitPairs(rest))
	}
	return command, err
}

// splitPairs starts a new pair at each word with an = in it, so that a value can hold spaces.
func splitPairs(text string) []string {
	var pairs []string
	for word := range strings.FieldsSeq(text) {
		if len(pairs) == 0 || strings.Contains(word, "=") {
			pairs = append(pairs, word)
		} else {
			pairs[len(pairs)-1] += " " + word
		}
	}
	return pairs
}
