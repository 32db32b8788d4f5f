package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// A Verb is what a command asks for.
type Verb string

// The verbs.
const (
	Stop     Verb = "stop"     // now, and latch
	Reset    Verb = "reset"    // from stopped to idle; moves nothing
	Start    Verb = "start"    // a Task with its Params, or a Goal
	Pause    Verb = "pause"    // before the next action that is not yet decided
	Resume   Verb = "resume"   // from a pause, or from a handoff by asking the model again
	Choose   Verb = "choose"   // an Action with its Params, in a handoff
	Abort    Verb = "abort"    // end the task
	Remember Verb = "remember" // correct Memory, and confirm the rest
	Auto     Verb = "auto"     // enter automatic mode if On is set, and otherwise leave it
)

// A Command is one thing asked of a robot. All but a stop need a current Token.
type Command struct {
	ID      string        `json:"id,omitempty"`
	Command Verb          `json:"command"`
	Token   string        `json:"token,omitempty"`
	Task    string        `json:"task,omitempty"`
	Goal    string        `json:"goal,omitempty"`
	Action  string        `json:"action,omitempty"`
	Params  action.Fields `json:"params,omitempty"`
	Memory  action.Fields `json:"memory,omitempty"`
	On      bool          `json:"on,omitempty"`
}

var handlers = map[Verb]func(*Supervisor, Command) error{
	Reset: (*Supervisor).reset, Start: (*Supervisor).start, Pause: (*Supervisor).askPause,
	Resume: (*Supervisor).resume, Choose: (*Supervisor).choose, Abort: (*Supervisor).abort,
	Remember: (*Supervisor).remember, Auto: (*Supervisor).auto,
}

var (
	operatorStop = ending.Because(ending.Operator, "an operator stopped the robot")
	errOneTask   = errors.New("this robot was started with `run`, for one task; start it with `serve`")
	errToken     = errors.New("the token is missing, has expired, or is from before the last change of state; take the one in the latest status")
)

// Do carries out a command, and returns when it has taken effect.
func (s *Supervisor) Do(command Command) error {
	if command.Command == Stop {
		return s.reportError(s.Stop(operatorStop)())
	}
	if err := s.admit(command); err != nil {
		return err
	}
	return s.execute(command)
}

func (s *Supervisor) admit(command Command) error {
	if handlers[command.Command] == nil {
		return fmt.Errorf("there is no command %.40q; use stop, reset, start, pause, resume, choose, abort, remember or auto", command.Command)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ids.has(command.ID):
		return errors.New("that id has been used; give each command a new one")
	case !s.tokens.accept(command.Token):
		return errToken
	}
	if s.ids.add(command.ID) {
		s.voidTokens()
		s.announce()
	}
	return nil
}

func (s *Supervisor) execute(command Command) error {
	_ = s.commanding.Acquire(context.Background(), 1) // with this context it cannot fail
	defer s.commanding.Release(1)
	return ending.Catch(func() error { return handlers[command.Command](s, command) })
}

// whenIn runs change if the command is still current, and the robot in one of states.
// Whatever voids a token takes the same lock, so nothing can come between.
func (s *Supervisor) whenIn(command Command, change func() error, states ...State) (err error) {
	s.update(func() {
		switch {
		case !s.tokens.accept(command.Token):
			err = errToken
		case s.status.State == Stopped && !slices.Contains(states, Stopped):
			err = fmt.Errorf("the robot is stopped (%s); see that it is safe, and reset it", s.status.Reason)
		case !slices.Contains(states, s.status.State):
			err = fmt.Errorf("%s is not for a robot that is %s", command.Command, s.status.State)
		default:
			err = change()
		}
	})
	return err
}

func (s *Supervisor) reportError(report stop.Report) error { return s.stopError(trace.StopOf(report)) }

func (s *Supervisor) stopError(stopped *trace.Stop) error {
	if s.shadow {
		return errors.New("the stop was NOT CONFIRMED: a shadow run ends, but sends its devices nothing; if one is moving, use `s1edge stop FILE`")
	}
	var doubts []string
	for _, device := range stopped.Devices {
		if device.Outcome == trace.Unconfirmed {
			doubts = append(doubts, device.Device+": "+device.Error)
		}
	}
	if len(doubts) > 0 {
		return fmt.Errorf("the stop was NOT CONFIRMED, so use the power switch (%s)", strings.Join(doubts, "; "))
	}
	return nil
}

func (s *Supervisor) start(command Command) error {
	task, err := s.taskOf(command)
	err = cmp.Or(err, s.unready())
	return s.whenIn(command, func() error {
		if !s.status.Serving {
			return errOneTask
		} else if err != nil {
			return err
		}
		s.begin(task, "operator")
		s.status.StartID = command.ID
		return nil
	}, Idle)
}

func (s *Supervisor) taskOf(command Command) (env.Task, error) {
	goal := strings.TrimSpace(command.Goal)
	if len(command.Params) > 0 && (command.Goal != "" || s.config.TaskWith == nil) {
		return env.Task{}, errors.New("only a robot file's task takes params; leave them out")
	}
	if goal != "" && command.Task == "" {
		return env.Task{Goal: goal}, nil
	} else if command.Goal != "" {
		return env.Task{}, errors.New("give a task or a goal in words, and not both")
	}
	if len(s.config.Tasks) == 0 {
		return env.Task{}, errors.New("this robot has no tasks; give a goal in words (`ctl start` takes --goal), or add a task to its file")
	}
	var names []string
	for _, task := range s.config.Tasks {
		if wanted := command.Task == "" || command.Task == task.Name; wanted && s.config.TaskWith != nil {
			return s.config.TaskWith(task.Name, command.Params)
		} else if wanted {
			return task, nil
		}
		names = append(names, task.Name)
	}
	return env.Task{}, fmt.Errorf("there is no task %.40q; give a goal, or one of: %s", command.Task, strings.Join(names, ", "))
}

// reset lifts the latch once the robot is known to have stopped. It moves nothing.
func (s *Supervisor) reset(command Command) error {
	var stops int
	var ended *job
	var wasIdle bool // and so a trigger may start a run meanwhile
	if err := s.whenIn(command, func() error {
		if !s.status.Serving { // or a task that was stopped before it began would begin
			return errOneTask
		}
		stops, ended, wasIdle = s.stops, s.job, s.status.State == Idle
		return nil
	}, Stopped, Idle); err != nil {
		return err
	}
	if ended != nil {
		<-ended.over
	}
	var wait func() stop.Report
	s.update(func() {
		if s.lifetime.Err() == nil && s.job == nil && (s.inDoubt() || s.stopping != nil || s.status.State == Stopped && s.keepsAny()) {
			wait = s.beginStop(operatorStop)
		}
	})
	if wait != nil {
		if err := s.reportError(wait()); err != nil {
			return err
		}
	}
	var err error
	s.update(func() {
		switch {
		case s.lifetime.Err() != nil:
			err = errors.New("the robot's program is ending")
		case s.stops != stops || wasIdle && s.status.State == Stopped:
			err = errors.New("the robot was stopped again meanwhile")
		case s.status.State == Stopped:
			s.enter(Idle, ending.Cause{})
		}
	})
	return err
}

func (s *Supervisor) askPause(command Command) error {
	return s.whenIn(command, func() error {
		if s.status.State == Running {
			s.status.Pausing = true
			s.voidTokens()
		}
		return nil
	}, Running, Paused)
}

func (s *Supervisor) resume(command Command) error {
	var waiting *job
	err := s.whenIn(command, func() error {
		switch {
		case s.status.State == Waiting:
			waiting = s.job
		case s.status.State == Paused:
			s.enter(Running, ending.Cause{})
		case s.status.Pausing:
			s.status.Pausing = false
			s.voidTokens()
		default:
			return errors.New("the robot is running, and not paused")
		}
		return nil
	}, Waiting, Paused, Running)
	if waiting == nil {
		return err
	}
	return s.answer(waiting, command.Token, action.Call{})
}

func (s *Supervisor) choose(command Command) error {
	if command.Action == "" {
		return errors.New("choose needs an action, from the offers in the handoff")
	}
	var waiting *job
	if err := s.whenIn(command, func() error { waiting = s.job; return nil }, Waiting); err != nil {
		return err
	}
	return s.answer(waiting, command.Token, action.Call{Action: command.Action, Params: command.Params})
}

// answer hands a choice to the loop, which checks it.
func (s *Supervisor) answer(j *job, token string, call action.Call) error {
	settled := make(chan error, 1)
	settle := func(err error) {
		s.update(func() {
			if err == nil && s.status.State == Waiting {
				s.enter(Running, ending.Cause{})
			}
		})
		settled <- err
	}
	select {
	case j.choices <- choice{loop.Choice{Call: call, Settle: settle}, token}:
		return <-settled
	case <-j.over:
		return errors.New("the run has ended")
	}
}

// abort ends the task. In mid-run it is a stop like any other; a robot that was
// standing still needs no reset afterwards.
func (s *Supervisor) abort(command Command) error {
	var ended *job
	err := s.whenIn(command, func() error {
		cause := ending.Because(ending.Operator, "an operator aborted the task")
		if s.status.State == Waiting { // the first cause is kept
			cause = ending.Because(s.status.Reason, "%s, and an operator aborted the task", s.status.Detail)
		}
		if s.status.State != Running {
			s.job.aborted = &cause
		}
		ended = s.job
		ended.run.Abort(cause)
		s.stops++
		s.stopBegan(s.job, cause, true)
		return nil
	}, Running, Paused, Waiting)
	if err != nil {
		return err
	}
	<-ended.over
	return s.stopError(&ended.stopped)
}

// remember runs under the lock on commands, and holds triggers off, so nothing can start or resume while memory changes.
func (s *Supervisor) remember(command Command) error {
	if s.config.Remember == nil {
		return errors.New("this environment has no memory")
	}
	var last *job
	if err := s.whenIn(command, func() error {
		if s.remembering = true; s.status.State == Stopped {
			last = s.job
		}
		return nil
	}, Idle, Stopped, Paused, Waiting); err != nil {
		return err
	}
	defer s.update(func() { s.remembering = false })
	if last != nil {
		<-last.over // its action may have a last word on memory
	}
	err := s.config.Remember(command.Memory)
	s.update(func() {
		if err == nil && command.ID == "" { // nothing else would tell its replay from itself
			s.voidTokens()
		}
	})
	return err
}
