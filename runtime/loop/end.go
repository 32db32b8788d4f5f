package loop

import (
	"cmp"
	"context"
	"errors"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

const (
	// afterStopDeadline bounds the steps that follow a stop.
	afterStopDeadline = 5 * time.Second
	// actionGrace is how long those steps wait for the action that was in flight.
	actionGrace = 25 * time.Millisecond
)

// followStop waits for the latch to trip, sees the stop through, and ends the run.
func (r *Run) followStop(unwound <-chan struct{}) (outcome Outcome) {
	r.config.Stopping(r.latch.Cause(), true)
	report := r.latch.Keep(r.latch.Wait(), r.awaitAction)
	var failure string
	report = r.latch.Keep(report, func() {
		failure = r.afterStop(r.latch.AfterStop())
		<-unwound // the action that was in flight may have the last word with its device
	})
	if r.latch.AfterStop().Err() != nil || r.latch.Overruled() != nil { // it has been stopped again
		report = withSlowest(r.latch.Keep(r.latch.Wait(), nil), report)
	}
	record := trace.StopOf(report)
	record.OnStop = failure
	// The disk can be slow, and a device can be lost, or a keep ended, while the last records are written.
	r.reported = report
	r.keepReported(&outcome.Stop, func() { outcome = r.end(record) })
	return outcome
}

// Settle brings the outcome that Run returned up to date. It waits for any stop
// that has come since, and stops again each device that has been put in doubt.
func (r *Run) Settle(outcome *Outcome) {
	r.latch.Wait()
	r.keepReported(&outcome.Stop, nil)
}

// keepReported is Latch.Keep from the last report, and puts the result into stopped.
// A device that was reported as unconfirmed stays so, as the trace has it.
func (r *Run) keepReported(stopped *trace.Stop, meanwhile func()) {
	r.reported = r.latch.Keep(r.reported, meanwhile)
	latest := trace.StopOf(r.reported)
	for i, was := range stopped.Devices {
		if was.Outcome == trace.Unconfirmed {
			latest.Confirmed, latest.Devices[i] = false, was
		}
	}
	stopped.Confirmed, stopped.Devices = latest.Confirmed, latest.Devices
}

// awaitAction lets the action that was in flight return. That may bring another stop, which would undo the steps that follow.
func (r *Run) awaitAction() {
	select {
	case r.acting <- struct{}{}:
		<-r.acting
	case <-time.After(actionGrace):
	}
}

// withSlowest keeps a stop that was sent again from hiding how long the first one took.
func withSlowest(latest, first stop.Report) stop.Report {
	for i, outcome := range first.Devices {
		if device := &latest.Devices[i]; outcome.Latency > device.Latency {
			device.Latency, device.Attempts = outcome.Latency, outcome.Attempts
		}
	}
	return latest
}

// afterStop runs the steps that follow a stop, and says what went wrong, if anything.
func (r *Run) afterStop(permit context.Context) string {
	if r.safety.AfterStop == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(permit, afterStopDeadline)
	defer cancel()
	err := bounded(ctx, cancelGrace, r.safety.AfterStop)
	if errors.Is(err, context.Canceled) {
		err = cmp.Or(context.Cause(permit), err)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func (r *Run) end(stopped *trace.Stop) Outcome {
	end := trace.EndOf(stopped, r.config.Task.Measured)
	end.Steps, end.Executed, end.GoalMet = r.steps, r.executed, cmp.Or(r.goalMet, end.GoalMet)
	if cause := r.aborted.Load(); cause != nil {
		end.Aborted = *cause == ending.Cause{Reason: stopped.Cause, Detail: stopped.Detail}
	}
	r.noteLateFailure(end, r.recorder.record(stopped))
	err := r.recorder.record(end)
	outcome := Outcome{End: *end, Stop: *stopped, NeedsPerson: r.needsPerson(err)}
	if r.noteLateFailure(&outcome.End, err); err != nil && end.Status == ending.Completed {
		_ = r.recorder.record(new(outcome.End)) // for the listeners, who were told of no success
	}
	return outcome
}

func (r *Run) needsPerson(traceErr error) string {
	switch panicked := r.panicked.Load(); {
	case traceErr != nil:
		return "its trace broke: " + traceErr.Error()
	case panicked != nil:
		return "a listener failed: " + panicked.Detail
	case r.unheeded:
		return "the model's answers could not be used, and may have called for a person"
	case r.gate.HasRefused():
		return "the gate had refused a move"
	}
	return ""
}

// noteLateFailure is for a trace or a listener that fails once the robot has
// stopped. That can change nothing but the claim that all went well.
func (r *Run) noteLateFailure(end *trace.End, traceErr error) {
	cause := r.panicked.Load()
	if traceErr != nil {
		cause = new(ending.Of(traceErr, ending.TraceError))
	}
	if cause != nil && end.Status == ending.Completed {
		end.Status, end.Reason, end.Detail = ending.Failed, cause.Reason, cause.Detail
		r.latch.Trip(*cause) // which stops whatever was kept
	}
}
