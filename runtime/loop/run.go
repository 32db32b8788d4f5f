package loop

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/filter"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// noModel is the header's model where a person gives every call.
const noModel = "none: the operator chooses"

// A Run is one attempt at one task.
type Run struct {
	config    Config
	about     env.Description
	safety    env.Safety
	latch     *stop.Latch
	gate      *gate.Gate
	recorder  recorder
	acting    chan struct{} // is full while the loop has a device at work
	aborted   atomic.Pointer[ending.Cause]
	panicked  atomic.Pointer[ending.Cause] // of a listener
	modelUsed atomic.Bool                  // since keepModelLoaded last looked

	endMonitor     func()
	endStopInDoubt func() error
	reported       stop.Report // how the devices stood at the stop's record, or since

	filter   *filter.Filter // nil if it is off
	output   string         // the last action's, if it was long
	history  prompt.History
	recent   repeats
	steps    int
	executed int
	refusals int
	goalMet  *bool
	unheeded bool // a reply that could not be used held answers, which may hide an escalation or a guard's yes
}

// An Outcome is how a run ended, and how the robot took the stop.
type Outcome struct {
	End  trace.End
	Stop trace.Stop
	// NeedsPerson says what a new run would pass over, whatever ended this one. It is "" if nothing.
	NeedsPerson string
}

// New prepares a run. It touches nothing until Run is called.
func New(config Config) *Run {
	config = config.orDefaults()
	safety := config.Env.Safety()
	r := &Run{
		config: config,
		about:  config.Env.Describe(),
		safety: safety,
		latch:  stop.NewLatch(safety.Targets),
		acting: make(chan struct{}, 1),
		gate:   gate.New(*config.Gate),
	}
	r.config.Stopping, r.config.WatchImage = catching(r, config.Stopping), catching(r, config.WatchImage)
	r.recorder = recorder{trace: config.Trace, images: config.Images, watch: catching(r, config.Watch)}
	if r.filter = r.newFilter(); config.Keeps {
		r.latch.SpareKept()
	}
	return r
}

// Stop stops the robot and ends the run. It may be called from any goroutine,
// and does not block. wait returns when the devices have answered, whatever the
// loop is doing. During the steps that follow a stop, it ends them and stops again.
func (r *Run) Stop(cause ending.Cause) (wait func() stop.Report) {
	r.latch.Stop(cause)
	return r.latch.Wait
}

// Fail is Stop for a fault, which leaves the steps that follow a stop alone.
func (r *Run) Fail(cause ending.Cause) { r.latch.Trip(cause) }

// Overruled returns what has stopped a kept device after the task completed, or nil.
func (r *Run) Overruled() *ending.Cause { return r.latch.Overruled() }

// Abort is Stop, and has the run's end say that a person gave the task up.
func (r *Run) Abort(cause ending.Cause) {
	r.aborted.Store(&cause)
	r.Stop(cause)
}

// Wait returns once the latest stop has ended.
func (r *Run) Wait() stop.Report { return r.latch.Wait() }

// Run works at the task until something ends it, and returns with the robot
// stopped. Cancelling ctx is an operator's stop, unless its cause is an
// ending.Cause.
func (r *Run) Run(ctx context.Context) Outcome {
	cancelled := sync.OnceFunc(func() { r.latch.Stop(ending.Of(context.Cause(ctx), ending.Operator)) })
	defer context.AfterFunc(ctx, cancelled)()
	if ctx.Err() != nil {
		cancelled()
	}
	limit := time.AfterFunc(r.config.Limits.Time, func() {
		if r.latch.Armed().Err() == nil { // or it would stop what a completed task has kept
			r.latch.Trip(ending.Because(ending.Timeout, "the run reached its time limit of %s", r.config.Limits.Time))
		}
	})
	defer limit.Stop()
	r.endMonitor, r.endStopInDoubt = stop.Monitor(r.latch, nil, r.config.Heartbeat), r.stopInDoubt()
	// The stop and what follows it do not wait for the loop to notice.
	ended, unwound := make(chan Outcome, 1), make(chan struct{})
	go func() { ended <- r.followStop(unwound) }()
	r.latch.Trip(ending.Of(ending.Catch(r.work), ending.InternalError))
	_ = r.endStopInDoubt() // so that none outlasts the run; its device's state has any failure
	close(unwound)
	outcome := <-ended
	r.endMonitor()
	return outcome
}

// work returns the cause that ends the run.
func (r *Run) work() error {
	if err := r.recorder.record(r.header()); err != nil {
		return err
	}
	if err := r.start(); err != nil {
		return err
	}
	if r.config.Hand != nil {
		return r.byHand()
	}
	err := r.enableAfterPauses()
	for err == nil {
		err = r.step()
	}
	return err
}

// fail starts the stop at once, ahead of any record of why, and returns the
// cause that came first.
func (r *Run) fail(err error, fallback ending.Reason) ending.Cause {
	r.latch.Trip(ending.Of(err, fallback))
	return r.latch.Cause()
}

func (r *Run) header() *trace.Header {
	header := &trace.Header{
		Format: trace.Format, Run: r.config.ID, Robot: r.about.Name, Version: r.config.Version, FileSHA256: r.config.FileSHA256,
		Task: r.config.Task.Name, Goal: r.config.Task.Goal, Params: r.config.Task.Params, StartedBy: r.config.StartedBy,
		Model: noModel, Simulated: r.about.Simulated, Shadow: r.about.Shadow, Gate: *r.config.Gate,
		Memory: r.about.Memory, Actions: r.about.Actions, Notes: slices.Concat(r.about.Notes, r.config.Notes),
	}
	if r.config.Hand == nil {
		header.Model = r.config.Model.Name()
	} else if len(r.about.Guards) > 0 {
		header.Notes = append(header.Notes, "no model is asked, so no guard can stop this run")
	}
	if r.filter != nil {
		header.Notes = append(header.Notes, "the relevance filter is on, so the model sees only parts of a long text")
	}
	if r.readsBack() {
		header.Actions = append(slices.Clip(header.Actions), filter.ReadAction())
	}
	if rules.StandsIn(header.Model) {
		header.Notes = append([]string{"the rules are a fixed policy, not a model: their certainty measures nothing"}, header.Notes...)
		if len(r.about.Guards) > 0 {
			header.Notes = append(header.Notes, "the rules answer no to every guard, so none can stop this run")
		}
	}
	return header
}
