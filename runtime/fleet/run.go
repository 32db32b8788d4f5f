package fleet

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const (
	// maxUnshown is as many events as a robot keeps for a slow broker.
	maxUnshown = 256
	// lastEventsTime is for a run's last events, which its last status can overtake.
	lastEventsTime = 500 * time.Millisecond
)

// An Order is a task to start, and to follow to its end.
type Order struct {
	Robot string
	Start supervise.Command // its Task and Params, or its Goal
	// Patience bounds each wait: for the start, for a robot that is no longer heard, and for a stop.
	Patience time.Duration
	// Heartbeat supplies the robot's heartbeat for as long as the run is followed.
	Heartbeat bool
}

// An Outcome is what is known of a run once it is no longer followed.
type Outcome struct {
	Run string // empty if the robot never named it
	// End is the robot's own word. Without it, Unknown says why there is none.
	End     *trace.End
	Unknown error
	// Unconfirmed, if set, says why the robot may still be moving.
	Unconfirmed error
	// Stopped is set if Run sent a stop.
	Stopped bool
}

// Run starts a task on a connection of its own, and follows that run and no other
// to its end, through any pause or handoff. It stops the robot if ctx is done first,
// or if the run can no longer be followed. An error means that nothing was started.
//
// follow is told the statuses and events of that run only, all on the caller's
// goroutine. The end is not among them: it is in the Outcome.
func Run(ctx context.Context, config broker.Config, follow Follow, order Order) (Outcome, error) {
	r := &run{Order: order, follow: follow, events: make(chan []byte, maxUnshown)}
	r.Start.Command, r.Start.ID = supervise.Start, rand.Text()
	follow.Only, follow.Status = order.Robot, nil
	follow.Event = func(_ string, line []byte) {
		select {
		case r.events <- line:
		default: // no ending rests on an event
		}
	}
	var err error
	if r.fleet, err = Connect(config, follow); err != nil {
		return Outcome{}, err
	}
	defer r.fleet.Close()
	beating, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := r.ready(ctx); err != nil {
		return Outcome{}, err
	}
	if order.Heartbeat {
		_ = r.fleet.Heartbeat(ctx, order.Robot) // ahead of the start, which is refused if this is lost
		go r.fleet.Beat(beating, order.Robot)
	}
	return r.start(ctx)
}

type run struct {
	Order
	fleet  *Fleet
	follow Follow
	events chan []byte

	instance string // of the process that is asked
	last     Robot  // that process's latest status
	id       string // the run's, once a status has tied it to the start
	ended    *supervise.Ended
	eventsOf string // the run that the last header named
	finished bool   // all of its events have come
}

// ready finds the process to ask, and its token.
func (r *run) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, r.Patience)
	defer cancel()
	if err := r.fleet.Await(ctx); err != nil {
		return err
	} else if _, err := r.fleet.token(ctx, r.Robot); err != nil {
		return err
	}
	r.last, _ = r.fleet.Robot(r.Robot)
	r.instance, r.Start.Token = r.last.Instance, r.last.Token
	if r.last.Warning != "" { // one might refuse while the other starts
		return errors.New(r.last.Warning)
	}
	return context.Cause(ctx)
}

func (r *run) start(ctx context.Context) (Outcome, error) {
	sending, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Patience)
	defer cancel()
	acked := make(chan error, 1)
	go func() { acked <- r.fleet.sendOnce(sending, r.Robot, r.Start) }()
	// A token from any other state cannot start a task, so the robot is asked only for its reason.
	idle, accepted := r.last.State == supervise.Idle, false
	for heard := time.Now(); ; {
		changed := r.look()
		unanswered := sending.Err() != nil
		if r.id != "" && r.last.Live() {
			heard = time.Now()
		}
		switch {
		case r.over():
			return r.conclude(), nil
		case !idle && (ctx.Err() != nil || unanswered):
			return Outcome{}, fmt.Errorf("%s was not idle, and has not answered", r.Robot)
		case ctx.Err() != nil:
			cancel()
			return r.halt(ctx, accepted, errors.New("it was cancelled")), nil
		case unanswered && r.id == "":
			return r.halt(ctx, accepted, fmt.Errorf("no status of %s has named the run; check that it is running this version of s1edge, and that the broker's ACL lets you command it", r.Robot)), nil
		case time.Since(heard) > r.Patience && r.id != "":
			return r.halt(ctx, accepted, fmt.Errorf("%s can no longer be heard", r.Robot)), nil
		}
		select {
		case err := <-acked:
			if _, refused := errors.AsType[Refusal](err); refused && r.id == "" {
				return Outcome{}, err
			}
			accepted = err == nil
		case line := <-r.ownEvents():
			r.show(line)
		case <-changed:
		case <-time.After(stopPeriod): // silence sends no message
		case <-ctx.Done():
		}
	}
}

// look takes in the latest status, and returns a channel that closes at the next.
func (r *run) look() <-chan struct{} {
	robots, changed := r.fleet.Robots()
	if r.ended != nil {
		return changed
	} else if len(robots) == 0 || robots[0].Instance != r.instance {
		r.last.Heard = time.Time{} // it has been replaced, or has a namesake
		return changed
	}
	before := r.last
	switch r.last = robots[0]; {
	case r.last.Ended != nil && r.last.Ended.StartID == r.Start.ID:
		r.id, r.ended = r.last.Ended.Run, r.last.Ended
	case r.last.StartID == r.Start.ID:
		r.id = r.last.Run
		if r.follow.Status != nil && !r.last.Heard.Equal(before.Heard) {
			r.showQueued()
			r.follow.Status(r.last)
		}
	}
	return changed
}

// over reports whether the run has ended, or the robot has gone on to another.
func (r *run) over() bool {
	return r.ended != nil || r.id != "" && r.last.Live() && r.last.Run != r.id && !r.last.Stopping
}

func (r *run) conclude() Outcome {
	for late := time.After(lastEventsTime); !r.finished; {
		select {
		case line := <-r.events:
			r.show(line)
		case <-late:
			r.finished = true
		}
	}
	outcome, confirmed := Outcome{Run: r.id}, !r.last.Unconfirmed
	if r.ended != nil {
		outcome.End, confirmed = &r.ended.End, r.ended.StopConfirmed
	} else {
		outcome.Unknown = fmt.Errorf("%s has had other runs since; its trace of run %s says how this one ended", r.Robot, r.id)
	}
	if !confirmed {
		outcome.Unconfirmed = errors.New("a device did not confirm its stop")
	}
	return outcome
}

// halt stops the robot, unless it is plain that the run is not what it is doing.
// A stop also voids the token of a start that is still on its way.
func (r *run) halt(ctx context.Context, accepted bool, why error) Outcome {
	switch now, _ := r.fleet.Robot(r.Robot); {
	case now.Instance != r.instance && now.Live() && !now.Unconfirmed:
		return Outcome{Run: r.id, Unknown: fmt.Errorf("%s has restarted", r.Robot)}
	case r.id == "" && !accepted && now.Live() && now.State != supervise.Idle:
		return Outcome{Unknown: fmt.Errorf("%w, and %s is %s without it", why, r.Robot, now.State)}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Patience)
	defer cancel()
	err := r.fleet.stop(ctx, r.Robot)
	// The run ends after the ack, once its on_stop steps are over.
	for changed := r.look(); r.id != "" && r.last.Live() && !r.over() && ctx.Err() == nil; changed = r.look() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if r.over() {
		outcome := r.conclude()
		outcome.Stopped = true
		return outcome
	}
	if err == nil && r.id != "" && r.last.Live() {
		err = errors.New("it stopped, but the steps that follow a stop are not known to be over")
	}
	return Outcome{Run: r.id, Unknown: why, Unconfirmed: err, Stopped: true}
}

// ownEvents holds events back until it is known which are the run's.
func (r *run) ownEvents() <-chan []byte {
	if r.id == "" {
		return nil
	}
	return r.events
}

func (r *run) showQueued() {
	for range len(r.events) {
		r.show(<-r.events)
	}
}

// show passes on what comes between the run's header and its end.
func (r *run) show(line []byte) {
	var record struct{ Type, Run string }
	_ = json.Unmarshal(line, &record) // what has neither is neither a header nor an end
	if record.Type == "header" {
		r.eventsOf = record.Run
	}
	if r.eventsOf != r.id || r.finished {
		return
	}
	if r.finished = record.Type == "end"; !r.finished && r.follow.Event != nil {
		r.follow.Event(r.Robot, line)
	}
}
