// Package supervise is a robot as people command it: its state, and the
// commands that change it. It knows no transport. The terminal, MQTT and any
// other transport all come here.
package supervise

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
	"s1edge/runtime/trigger"
)

// byCommandLine is what starts the task of RunOnce.
const byCommandLine = "command_line"

// idlePeriod is how soon a device that is plugged in again is noticed.
const idlePeriod = 200 * time.Millisecond

// Config is all that a supervisor needs. Env and Prepare are required.
type Config struct {
	Env   env.Environment
	Tasks []env.Task
	Gate  gate.Thresholds
	// TaskParams has the parameters of each task that takes any, and TaskWith fills them in. It must not block.
	TaskParams map[string][]action.Param
	TaskWith   func(name string, params action.Fields) (env.Task, error)
	// Prepare sets up one run. It must not block.
	Prepare func(env.Task) Job
	// Serve is set if Serve will be called, and not RunOnce.
	Serve bool
	// Handoff makes a run wait for a person where it would end for want of one.
	Handoff bool
	// Heartbeat, if set, is the longest that a run goes without hearing from a supervisor.
	Heartbeat time.Duration

	Version, FileSHA256 string // for the status

	Unattended Unattended

	// Remember corrects and confirms memory.
	Remember func(action.Fields) error
	// Readings says how the environment stands. It does no I/O.
	Readings func() env.Readings
	// Idle is called again and again between runs. It stops any device that has
	// come back, and watches it again if connect is set.
	Idle func(ctx context.Context, connect bool)
	// Deprecated: use Idle.
	Tend func(ctx context.Context, connect bool)
}

// A Job is one run, and what surrounds it.
type Job struct {
	Config loop.Config
	Before func()
	After  func(loop.Outcome)
}

// A Supervisor owns one robot's state. Call Serve or RunOnce, once.
type Supervisor struct {
	config      Config
	starts      chan *job
	commanding  *semaphore.Weighted // one command at a time; a stop does not wait for it
	inbox       chan func()
	pendingAcks *semaphore.Weighted // of stops
	targets     []stop.Target
	shadow      bool // it has none, whatever its devices are doing
	// shutDown stops the robot once lifetime is done. Twice would also end the steps that follow the stop.
	shutDown    func()
	closed      context.Context // is done once Serve or RunOnce has returned
	markClosed  context.CancelFunc
	withdrawing sync.Mutex

	polling  sync.Mutex // guards these three, and is taken before mu
	timers   []*trigger.Timer
	now      time.Time // the time of day at the last poll
	clockSet bool

	mu             sync.Mutex // never held while waiting
	status         Status
	tokens         tokens
	changed        chan struct{}
	job            *job // nil between runs
	halted         bool // the job's stop has begun, and the state has yet to follow
	remembering    bool // a person's correction of memory is being saved
	stops          int  // counts them, so that a reset cannot undo a later one
	stopping       func() stop.Report
	named          namedStop
	retry          *retry
	onStart        []*trigger.Timer // those that have yet to fire
	handingOver    bool             // the program is ending at rest in automatic mode, so the next may resume
	lifetime       context.Context  // once it is done, the stop that follows is the last word
	lastHeartbeat  time.Time
	ids            recentIDs
	listeners      []func(trace.Record, []byte)
	imageListeners []func(digest string, jpeg []byte)

	supervisors map[string]*time.Timer // by name; each ends with its heartbeat
}

// New returns the supervisor of an idle robot.
func New(config Config) *Supervisor {
	if config.Idle == nil {
		config.Idle = config.Tend
	}
	if config.Unattended.Now == nil {
		config.Unattended.Now = func() (time.Time, bool) { return time.Now(), true }
	}
	about := config.Env.Describe()
	s := &Supervisor{
		config: config, starts: make(chan *job, 1), commanding: semaphore.NewWeighted(1),
		inbox: make(chan func(), inboxLength), pendingAcks: semaphore.NewWeighted(maxPendingAcks), supervisors: map[string]*time.Timer{},
		changed: make(chan struct{}), tokens: tokens(nil).issue(), lifetime: context.Background(), shadow: about.Shadow,
		status: Status{
			Robot: about.Name, Instance: strings.ToLower(rand.Text()[:10]), Simulated: about.Simulated, State: Idle, Serving: config.Serve,
			MemoryValues: about.MemoryValues, StartPoses: about.StartPoses, Gate: config.Gate, Tasks: []string{}, Goals: map[string]string{}, TaskParams: config.TaskParams, HeartbeatMS: trace.Milliseconds(config.Heartbeat),
		},
	}
	s.closed, s.markClosed = context.WithCancel(context.Background())
	for _, task := range config.Tasks {
		s.status.Tasks, s.status.Goals[task.Name] = append(s.status.Tasks, task.Name), task.Goal
	}
	if s.trackTargets(); config.Serve {
		s.setUpTriggers()
	}
	_, _ = decode([]byte(`{"command":"stop"}`)) // so that a real stop does not pay for the first decoding
	return s
}

// Listen has every record of every run passed to listener, which must not
// block. It must be called before Serve or RunOnce.
func (s *Supervisor) Listen(listener func(record trace.Record, line []byte)) {
	s.listeners = append(s.listeners, listener)
}

// ListenToImages is Listen for the frames that the records and the handoffs name.
func (s *Supervisor) ListenToImages(listener func(digest string, jpeg []byte)) {
	s.imageListeners = append(s.imageListeners, listener)
}

// Readings says how the environment stands.
func (s *Supervisor) Readings() env.Readings {
	if s.config.Readings == nil {
		return env.Readings{}
	}
	return s.config.Readings()
}

// RunOnce carries out one task under supervision, and then goes offline.
func (s *Supervisor) RunOnce(ctx context.Context, task env.Task) loop.Outcome {
	defer s.open(ctx)()
	var j *job
	s.update(func() {
		switch j = s.newJob(task, byCommandLine); s.status.State {
		case Stopped: // before it could start
			j.run.Stop(ending.Cause{Reason: s.status.Reason, Detail: s.status.Detail})
		case Offline: // where a stop is not latched
			j.run.Stop(ending.Because(ending.Operator, "it has had its run; open it again, or serve it"))
		default:
			s.enter(Running, ending.Cause{})
		}
	})
	return s.work(ctx, j)
}

// Serve takes tasks from supervisors until ctx is done. It then stops the
// robot, goes offline, and returns how that stop went.
func (s *Supervisor) Serve(ctx context.Context) *trace.Stop {
	defer s.open(ctx)()
	var watching sync.WaitGroup
	over := make(chan struct{})
	watching.Go(func() { s.watchUnattended(over) })
	defer watching.Wait()
	defer close(over) // only now, so that a freeze during the last stop is caught
	ticker := time.NewTicker(idlePeriod)
	defer ticker.Stop()
	for ctx.Err() == nil {
		s.idle(ctx)
		tick, changed := s.nextRound(ticker.C)
		select {
		case j := <-s.starts:
			s.work(ctx, j)
		case <-tick:
		case <-changed:
		case <-ctx.Done():
		}
	}
	cause := ending.Of(context.Cause(ctx), ending.Operator)
	s.shutDown()
	var wait func() stop.Report
	s.update(func() { wait = s.beginStop(cause) })
	select {
	case j := <-s.starts: // it is stopped already, and commands may be waiting for its end
		s.work(ctx, j)
		wait = s.Stop(cause) // the first one's word is from before its on_stop steps
	default:
	}
	report := wait()
	s.update(func() { s.handingOver = s.handingOver && report.Confirmed() })
	_ = s.savePermission() // if it fails, the disk is as the last stop left it
	report.Cause = cause   // even if it joined another stop
	return trace.StopOf(report)
}

// nextRound says when to look after the devices again. While all is well, that waits for a change of status.
func (s *Supervisor) nextRound(tick <-chan time.Time) (<-chan time.Time, <-chan struct{}) {
	status, changed := s.Status()
	if status.State != Idle || len(status.Devices) == 0 || status.RetryInMS > 0 ||
		slices.ContainsFunc(status.Devices, func(d Device) bool { return !d.Connected || !d.Stopped && !d.Kept }) || status.Unconfirmed {
		return tick, nil
	}
	return nil, changed
}

// idle gives way to a start, so as not to hold it up, and to a stop, which must
// have the devices to itself.
func (s *Supervisor) idle(ctx context.Context) {
	state, free, changed := s.atRest()
	if s.config.Idle == nil || !free {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for now := state; free && now == state; now, free, changed = s.atRest() {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
		cancel()
	}()
	s.config.Idle(ctx, state == Idle)
}

// atRest reports whether neither a run nor a stop has the devices.
func (s *Supervisor) atRest() (state State, free bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status.State, s.job == nil && s.stopping == nil, s.changed
}

// open starts what runs beside the robot, and returns what ends it.
func (s *Supervisor) open(ctx context.Context) (end func()) {
	s.update(func() { s.lifetime = ctx })
	// The stop does not wait for whatever this goroutine is doing.
	s.shutDown = sync.OnceFunc(func() {
		cause := ending.Of(context.Cause(ctx), ending.Operator)
		s.update(func() {
			s.handingOver = cause.Reason == ending.Signal && s.status.Auto && s.job == nil && s.retry == nil
			s.latchAndKeepPermission(cause)
		})
	})
	over := make(chan struct{})
	var current sync.WaitGroup
	current.Go(func() { s.keepCurrent(ctx, over) })
	go s.readInbox(over)
	return func() {
		close(over)
		current.Wait() // so that no stop begins after this
		s.markClosed()
		s.update(func() {
			aborted := s.status.Aborted
			s.enter(Offline, ending.Cause{Reason: s.status.Reason, Detail: s.status.Detail})
			s.status.Aborted = aborted
		})
	}
}

// Stop stops the robot now, in any state, and latches it. It does not block.
// wait returns when the devices have answered.
func (s *Supervisor) Stop(cause ending.Cause) (wait func() stop.Report) {
	s.update(func() { wait = s.latch(cause) })
	return wait
}

// latch is Stop, with the lock held.
func (s *Supervisor) latch(cause ending.Cause) (wait func() stop.Report) {
	s.handingOver = false
	return s.latchAndKeepPermission(cause)
}

func (s *Supervisor) latchAndKeepPermission(cause ending.Cause) (wait func() stop.Report) {
	wait = s.beginStop(cause)
	s.stops++
	switch s.status.State {
	case Stopped, Offline:
		s.leaveAuto()
		s.voidTokens()
	default:
		s.enter(Stopped, cause)
	}
	return wait
}

// beginStop joins a stop that is under way, since nothing can have moved since it began.
func (s *Supervisor) beginStop(cause ending.Cause) (wait func() stop.Report) {
	if s.job != nil {
		return s.job.run.Stop(cause)
	}
	if s.stopping == nil {
		done := make(chan struct{})
		var report stop.Report
		s.stopping = func() stop.Report { <-done; return report }
		go func() {
			report = stop.All(cause, s.targets)
			s.update(func() { s.stopping = nil })
			close(done)
		}()
	}
	return s.stopping
}
