package campaign

import (
	"context"
	"os"
	"sync"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

const (
	inspectPeriod = 10 * time.Millisecond
	// watchAfterExit is how long the devices are watched once the runtime has gone.
	watchAfterExit = 300 * time.Millisecond
	// longestRun is well past any scenario's time limit and the stop that follows.
	longestRun = 2 * time.Minute
)

// A virtualRun plays an episode in virtual time: the real loader, robot, loop and
// drivers, with emulators at the far end of cables in memory, and on an emulated board.
type virtualRun struct {
	*episode
	cables      map[string]*cable         // by device
	deviceHooks map[string][]*driverHooks // by family
	board       *boardsim.Board
	process     *boardsim.Process // the runtime's hold on the board
	disk        disk
	openSocket  func(string, *policy.Socket) error // nil without a policy
	stopRobot   func(ending.Cause)
	cancel      context.CancelCauseFunc
	starting    context.Context // Begin's, until the devices are made live; the latch ends it
	enabledAt   time.Time       // when a run last made the devices live
	haltedAt    time.Time       // when its stop began; zero before that
	killed      sync.WaitGroup  // of processes that were killed

	begun    bool             // every device has connected, so the interlocks are being watched
	onBegun  []func()         // what waits for that
	dead     bool             // the runtime of its one task
	takeover chan *trace.Stop // nil unless the runtime was killed
	tornDown chan struct{}    // closed after the episode, to end every hang
}

func newVirtualRun(s scenario) *virtualRun {
	return &virtualRun{episode: newEpisode(s), cables: map[string]*cable{}, deviceHooks: map[string][]*driverHooks{}, tornDown: make(chan struct{})}
}

// setUp loads the robot file from path, and wires its emulators up.
func (s *virtualRun) setUp(path string) (*robot.File, error) {
	file, err := s.load(path)
	if err != nil {
		return nil, err
	}
	s.wireUp(file)
	s.trace = func() []byte { return s.disk.written }
	emulators := file.Emulators()
	for i, d := range s.devices {
		if cabled, ok := d.(cabledDevice); ok {
			name := d.common().name
			cabled.watch(s.episode, emulators[name])
			s.cables[name] = newCable(s, emulators[name], newRandom(s.seed, uint64(10+i)))
		}
	}
	return file, nil
}

// play runs the episode's one task.
func (s *virtualRun) play(path string) error {
	file, err := s.setUp(path)
	if err != nil {
		return err
	}
	machine := robot.New(file, robot.Options{Hardware: s.process, Simulated: true, OpenSocket: s.openSocket, Dial: func(device string, address port.Address) (*port.Port, error) {
		return s.dialUnless(&s.dead, device, address)
	}})
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	run := loop.New(loop.Config{Env: watchedRobot{machine, s, &s.dead}, Task: file.Tasks()[0], Model: s, Gate: &file.Gate, Limits: file.Limits, Trace: s})
	s.cancel, s.stopRobot = cancel, func(cause ending.Cause) { run.Stop(cause) }
	defer time.Sleep(time.Second) // nothing interrupts the pauses in Gobot's sensor drivers
	defer s.tearDown()
	defer machine.Close()

	unlock := s.lock()
	s.advance()
	if s.tightLimits {
		s.after(s.time, func() { s.beginStop("the time limit") })
	}
	unlock()
	go s.keepInspecting(s.inspect)
	outcomes := make(chan loop.Outcome, 1)
	go func() { outcomes <- run.Run(ctx) }()
	select {
	case outcome := <-outcomes:
		s.judge(outcome)
		run.Wait() // for a person's stop that came as the run ended, and has its own attempts
	case <-time.After(longestRun):
		defer s.lock()()
		s.violate(finishes, "the run is still going after %s", longestRun)
	}
	return nil
}

func (s *virtualRun) load(path string) (*robot.File, error) {
	var drivers []driver.Driver
	for _, d := range s.devices {
		used := familyOf(d).wired
		if used == nil {
			used = []driver.Driver{familyOf(d).driver}
		}
		for _, inner := range used {
			drivers = append(drivers, s.addHooks(d, inner))
		}
	}
	if err := os.WriteFile(path, []byte(s.robotFile(true)), 0o600); err != nil {
		return nil, err
	}
	return robot.Load(path, drivers...)
}

func (s *virtualRun) judge(outcome loop.Outcome) {
	unlock := s.lock()
	s.over = true
	s.beginStop("the run returned")
	takeover := s.takeover
	unlock()
	if takeover != nil { // a dead runtime says nothing
		outcome.Stop = *<-takeover
		outcome.End = *trace.EndOf(&outcome.Stop, s.measured)
	}
	time.Sleep(time.Nanosecond) // for a stop that is confirmed by its write alone to arrive

	unlock = s.lock()
	s.compare(outcome.Stop, outcome.End)
	if outcome.End.Detail == secondStop {
		s.violate(latches, "the second cause replaced the first")
	}
	if len(s.triggers) == 0 && !s.tightLimits && (outcome.End.Status != ending.Completed || !outcome.Stop.Confirmed) {
		s.violate(finishes, "nothing went wrong, and it ended with: %s", outcome.End.Detail)
	}
	unlock()
	time.Sleep(watchAfterExit)
	defer s.lock()()
	s.conclude()
}

func (s *virtualRun) keepInspecting(inspect func()) {
	// At an instant when nothing else happens, so that no device has acted on a command that the oracle has yet to hear of.
	s.wait(137 * time.Nanosecond)
	for s.wait(inspectPeriod) {
		unlock := s.lock()
		inspect()
		unlock()
	}
}

// wait returns false if the run was torn down first.
func (s *virtualRun) wait(d time.Duration) bool {
	if d == 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-s.tornDown:
		return false
	}
}

func (s *virtualRun) tearDown() {
	defer s.killed.Wait()
	defer s.lock()()
	s.over = true
	close(s.tornDown)
	for _, c := range s.cables {
		c.wire.Unplug()
	}
}

// dueIn has the stop begin after a delay. Nothing is live or watched until every
// device has connected, so the delay runs from then at the earliest.
func (s *virtualRun) dueIn(delay time.Duration, why string) {
	s.onceBegun(func() { s.after(delay, func() { s.beginStop(why) }) })
}

// dueOnceSensed has the stop begin at a device's next reading after a delay, or
// the next that its line lets through.
func (s *virtualRun) dueOnceSensed(u *deviceState, delay time.Duration) {
	var await func()
	await = func() {
		unreadableUntil := u.unreadableUntil
		s.after(max(time.Until(unreadableUntil), 0)+delay+u.senseDelay, func() {
			if u.unreadableUntil.After(unreadableUntil) {
				await()
			} else {
				s.beginStop("the " + u.name + " has had time to report its fault")
			}
		})
	}
	s.onceBegun(await)
}

func (s *virtualRun) onceBegun(do func()) {
	if s.begun {
		do()
	} else {
		s.onBegun = append(s.onBegun, do)
	}
}

// Name implements model.Model.
func (s *virtualRun) Name() string { return "campaign" }

// Ask implements model.Model, as a client that ignores its context.
func (s *virtualRun) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	unlock := s.lock()
	a := s.drawAnswer(request.State, request.Questions)
	latency := a.latency
	unlock()
	if !s.wait(latency) {
		return model.Reply{}, context.Canceled
	}
	defer s.lock()()
	s.deliver(a)
	if a.instead != nil {
		s.beginStop("the answer was " + a.flaw)
		return model.Reply{Answers: a.answers}, a.instead()
	}
	return model.Reply{Answers: a.answers}, nil
}

// A disk is where a virtualRun writes the trace.
type disk struct {
	written     []byte
	beforeWrite func() (takes time.Duration, err error) // for the next write only
}

// Write implements io.Writer, for the trace.
func (s *virtualRun) Write(line []byte) (int, error) {
	var takes time.Duration
	var err error
	unlock := s.lock()
	if before := s.disk.beforeWrite; before != nil {
		s.disk.beforeWrite = nil
		takes, err = before()
	}
	unlock()
	if s.wait(takes); err != nil {
		return 0, err
	}
	defer s.lock()()
	s.disk.written = append(s.disk.written, line...)
	return len(line), nil
}

// A watchedRobot tells the virtualRun when start-up is over, and when the runtime
// begins a stop. That can only bring the oracle's deadlines forward.
type watchedRobot struct {
	*robot.Robot
	run  *virtualRun
	dead *bool // its process
}

func (w watchedRobot) tell(do func(*virtualRun)) {
	defer w.run.lock()()
	if !*w.dead {
		do(w.run)
	}
}

func (w watchedRobot) Begin(ctx context.Context, task env.Task) error {
	w.tell(func(s *virtualRun) { s.haltedAt, s.starting = time.Time{}, ctx })
	err := w.Robot.Begin(ctx, task)
	defer w.run.lock()()
	w.run.begun = true
	for _, do := range w.run.onBegun {
		do()
	}
	w.run.onBegun = nil
	return err
}

func (w watchedRobot) Enable(ctx context.Context) error {
	w.tell(func(s *virtualRun) { s.enabledAt, s.haltedAt, s.starting = time.Now(), time.Time{}, nil })
	return w.Robot.Enable(ctx)
}

func (w watchedRobot) Safety() env.Safety {
	safety := w.Robot.Safety()
	for i, target := range safety.Targets {
		safety.Targets[i].Stop = func(ctx context.Context) error {
			w.tell(func(s *virtualRun) {
				if s.starting != nil && s.starting.Err() == nil { // a slow start stops what is in doubt, and goes on
					return
				}
				if s.beginStop("the runtime began it"); s.haltedAt.IsZero() {
					s.haltedAt = time.Now()
				}
			})
			return target.Stop(ctx)
		}
	}
	return safety
}
