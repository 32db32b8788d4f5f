package robot

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

// Dial opens a device's serial port.
type Dial func(device string, address port.Address) (*port.Port, error)

// Options say where a robot's devices and memory are.
type Options struct {
	Dial      Dial            // nil opens the ports that the file names
	Hardware  boards.Hardware // nil is this computer's own pins and buses
	Simulated bool            // set if Dial leads to emulators
	StateDir  string          // where memory is kept between runs; empty keeps none
	Pace      driver.Pace
	// ReadOnly has the devices read, and sent nothing else, not even a stop.
	ReadOnly bool
	// WrongDevice, if set, is told of a port that has answered as another device, and of nil once that is over.
	WrongDevice func(device string, open *port.Port)

	subscribe subscribe // nil subscribes at the brokers that the file names
}

// A Robot is a File at work. It implements env.Environment.
type Robot struct {
	file      *File
	simulated bool
	notes     []string
	panel     *panel
	memory    *memory
	links     []*link
	rest      driver.Rest
	done      *formula.Expr // of the task in hand

	memoryValues func() map[string][]string
}

// New returns the robot that a file describes, with the memory that it last
// had. Its devices are opened by the first run.
func New(file *File, options Options) *Robot {
	if options.Dial == nil {
		options.Dial = func(_ string, address port.Address) (*port.Port, error) { return port.Open(address) }
	}
	if options.Hardware == nil {
		options.Hardware = boards.Linux(file.board)
	}
	if options.WrongDevice == nil {
		options.WrongDevice = func(string, *port.Port) {}
	}
	if options.subscribe == nil {
		options.subscribe = file.subscribe
	}
	r := &Robot{file: file, simulated: options.Simulated, notes: file.paceNotes(options.Pace), panel: newPanel(file.devices), memory: recall(file, options.StateDir)}
	r.memoryValues = sync.OnceValue(file.memoryValues)
	for _, d := range file.devices {
		l := &link{
			device: d, dial: options.Dial, panel: r.panel, subscribe: options.subscribe, pace: options.Pace, rest: &r.rest, readOnly: options.ReadOnly,
			startPose: newStartPose(d, options.Simulated), noteWrong: options.WrongDevice,
			header: boards.NewHeader(file.board, options.Hardware),
		}
		l.doubt(stop.ErrPending) // it may be as a crash left it
		l.state.SetOffline(errNotConnected)
		r.links = append(r.links, l)
	}
	return r
}

// Close lets go of the devices, and leaves them as they are.
func (r *Robot) Close() {
	const patience = time.Second // for one that a hung call still has
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = r.each(func(l *link) error { l.close(); return nil })
	}()
	select {
	case <-closed:
	case <-time.After(patience):
	}
}

// Describe implements env.Environment.
func (r *Robot) Describe() env.Description {
	poses := map[string][]string{}
	for key, start := range r.startPoses() {
		poses[key] = start.Start.Poses
	}
	return env.Description{
		Name: r.file.Name, Instructions: r.file.Instructions, Guards: r.file.Guards, Simulated: r.simulated, Notes: r.notes,
		Actions: r.file.Actions(), Memory: r.memory.values(), Unsure: r.memory.doubt(), MemoryValues: r.memoryValues(), StartPoses: poses,
	}
}

// Safety implements env.Environment.
func (r *Robot) Safety() env.Safety {
	safety := env.Safety{Interlocks: interlocks{r}, AfterStop: r.afterStop}
	for _, l := range r.links {
		safety.Targets = append(safety.Targets, l.target())
	}
	return safety
}

// Begin implements env.Environment.
func (r *Robot) Begin(ctx context.Context, task env.Task) error {
	r.rest.Set(false)
	r.done = r.file.find(task).done
	r.panel.setFault(nil)
	// All have their turn, even if the run cannot start, so that one which is another device can say so before the stop.
	err := r.each(func(l *link) error { return l.connect(ctx) })
	if doubt := r.memory.doubt(); doubt != "" {
		return ending.Because(ending.MemoryUnsure, "memory is unsure: %s", doubt)
	} else if err != nil {
		return err
	}
	return r.awaitFirstReadings(ctx)
}

// each runs work on every link at once, waits for all, and returns the first failure.
func (r *Robot) each(work func(*link) error) (first error) {
	for err := range r.together(work) {
		first = cmp.Or(first, err)
	}
	return first
}

// Enable implements env.Environment.
func (r *Robot) Enable(permit context.Context) error {
	// A fault ends the others' calls. They are waited for, so that none outlasts the stop unseen.
	ctx, end := context.WithCancelCause(permit)
	defer end(nil)
	err := r.each(func(l *link) error {
		err := l.use(ctx, func(d driver.Device) error { return d.Enable(ctx) })
		if err != nil {
			end(err)
		} else if permit.Err() != nil { // it did not give way to the stop
			l.doubt(stop.ErrPending)
		}
		return err
	})
	if err != nil && permit.Err() == nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// together runs work on every link at once, and yields the results as they come.
func (r *Robot) together(work func(*link) error) func(yield func(error) bool) {
	results := make(chan error, len(r.links))
	for _, l := range r.links {
		go func() { results <- ending.Catch(func() error { return work(l) }) }()
	}
	return func(yield func(error) bool) {
		for range r.links {
			if !yield(<-results) {
				return
			}
		}
	}
}

// freshView polls the devices, and returns the robot as it then stands.
func (r *Robot) freshView(ctx context.Context) (*view, error) {
	for err := range r.together(func(l *link) error {
		return l.use(ctx, func(d driver.Device) error { return d.Refresh(ctx) })
	}) {
		if err != nil {
			return nil, err
		}
	}
	return r.view(), nil
}

// Observe implements env.Environment.
func (r *Robot) Observe(ctx context.Context) (env.Observation, error) {
	now, err := r.freshView(ctx)
	if err == nil {
		err = now.pastLimit(r.file.texts, r.done)
	}
	if err != nil {
		return env.Observation{}, err
	}
	seen := env.Observation{Facts: now.allFacts(), Texts: now.allTexts(r.file.texts), Done: r.isDone(now)}
	for _, s := range r.file.skills {
		offer, withheld, offered := s.offer(now)
		if seen.Withheld = append(seen.Withheld, withheld...); offered {
			seen.Offers = append(seen.Offers, offer)
		}
	}
	return seen, nil
}

// isDone is false for a `done` that cannot be worked out: success is measured.
func (r *Robot) isDone(now *view) bool { return r.done != nil && r.done.Require(now.value) == nil }

// Recheck implements env.Environment.
func (r *Robot) Recheck(ctx context.Context, call action.Call) (env.Execute, error) {
	now, err := r.freshView(ctx)
	if err != nil {
		return nil, err
	}
	if r.isDone(now) {
		return nil, env.Unmet("the task is done already")
	}
	for _, s := range r.file.skills {
		if s.Name != call.Action {
			continue
		}
		if _, err := s.recheck(now, call); err != nil {
			return nil, env.Unmet(err.Error())
		}
		return func(ctx context.Context) (env.Result, error) { return r.execute(ctx, s, call) }, nil
	}
	return nil, env.Unmet(fmt.Sprintf("there is no action %q", call.Action))
}

func (s *skill) recheck(now *view, call action.Call) ([]command, error) {
	params, err := s.candidates(now)
	if err != nil {
		return nil, err
	}
	if _, err := (action.Offers{{Name: s.Name, Params: params}}).Match(call); err != nil {
		return nil, err
	}
	return s.plan(withParams(call.Params, now.value), now.memory)
}

// interlocks are the file's interlocks, and the devices' own faults.
type interlocks struct{ *Robot }

func (i interlocks) Notify(changed func()) { i.panel.onChange(changed) }

func (i interlocks) Check() error {
	now := i.view()
	if now.readings.fault != nil {
		return now.readings.fault
	}
	for _, interlock := range i.file.interlocks {
		if err := interlock.expr.Require(now.value); err != nil {
			return ending.Because(ending.Interlock, "interlock %s: %v%s", interlock.name, err, now.advice(interlock.expr))
		}
	}
	return nil
}
