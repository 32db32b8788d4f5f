// Package ending names the ways in which a run can end.
package ending

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
)

// A Status sorts the reasons into four kinds.
type Status string

// The statuses.
const (
	Completed  Status = "completed"  // the task is done
	Incomplete Status = "incomplete" // nothing broke, and the task is not done
	Failed     Status = "failed"     // something broke
	Stopped    Status = "stopped"    // someone or something called a stop
)

// A Reason is why a run ended.
type Reason string

// The reasons, by status.
const (
	EnvironmentTerminal Reason = "environment_terminal"
	GoalReached         Reason = "goal_reached"
	ActionDone          Reason = "action_done"

	EscalationRequested Reason = "escalation_requested"
	NoConfidentAction   Reason = "no_confident_action"
	NoActionOffered     Reason = "no_action_offered"
	RepeatedAction      Reason = "repeated_action"
	FinishUnconfirmed   Reason = "finish_unconfirmed"
	MemoryUnsure        Reason = "memory_unsure"
	MaxSteps            Reason = "max_steps"
	Timeout             Reason = "timeout"
	ActionRefused       Reason = "action_refused"
	ActionFailed        Reason = "action_failed"
	ShadowEnded         Reason = "shadow_ended"

	ModelTimeout     Reason = "model_timeout"
	ModelError       Reason = "model_error"
	DeviceError      Reason = "device_error"
	EnvironmentError Reason = "environment_error"
	TraceError       Reason = "trace_error"
	InternalError    Reason = "internal_error"

	Signal         Reason = "signal"
	Operator       Reason = "operator"
	Interlock      Reason = "interlock"
	Guard          Reason = "guard"
	SupervisorLost Reason = "supervisor_lost"
	RuntimeLost    Reason = "runtime_lost"
	// AutoWithdrawn ends no run. It is why a robot starts stopped, and not in automatic mode.
	AutoWithdrawn Reason = "auto_withdrawn"
)

// Status returns the kind of ending that r is.
func (r Reason) Status() Status {
	switch r {
	case EnvironmentTerminal, GoalReached, ActionDone:
		return Completed
	case EscalationRequested, NoConfidentAction, NoActionOffered, RepeatedAction,
		FinishUnconfirmed, MemoryUnsure, MaxSteps, Timeout, ActionRefused, ActionFailed, ShadowEnded:
		return Incomplete
	case Signal, Operator, Interlock, Guard, SupervisorLost, RuntimeLost, AutoWithdrawn:
		return Stopped
	default:
		return Failed
	}
}

// A Cause is a reason with its particulars. It is an error, so that any call
// can return one to choose how the run ends.
type Cause struct {
	Reason Reason
	Detail string
}

// Because returns a Cause whose detail is formatted.
func Because(reason Reason, format string, args ...any) Cause {
	return Cause{reason, fmt.Sprintf(format, args...)}
}

func (c Cause) Error() string { return c.Detail }

// Of returns the Cause in err, or makes one with the fallback reason.
func Of(err error, fallback Reason) Cause {
	if cause, ok := errors.AsType[Cause](err); ok {
		fallback = cause.Reason
	}
	return Cause{fallback, err.Error()}
}

// Catch runs work, and turns its panic into an InternalError, so that a bug
// stops the robot and does not kill the process that would stop it. That
// covers an error which panics when it is read, as a nil pointer does.
func Catch(work func() error) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = Because(InternalError, "panic: %v, at %s", panicked, panicSite())
		}
	}()
	if err = work(); err != nil {
		_, _ = err.Error(), errors.Is(err, errors.ErrUnsupported) // Is reads all that it wraps
	}
	return err
}

// panicSite names the innermost frames of the panic that is being recovered.
func panicSite() string {
	const aboveThePanic, shown = 3, 4
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(aboveThePanic, callers[:])])
	var sites []string
	for more := true; more && len(sites) < shown; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			sites = append(sites, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(sites, " < ")
}
