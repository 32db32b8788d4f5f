package robot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/memory"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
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
	// Now returns the time of day, and whether the clock has been set. nil is this computer's clock.
	Now func() (time.Time, bool)
	// ReadOnly has the devices read, and sent nothing else, not even a stop.
	ReadOnly bool
	// WrongDevice, if set, is told of a port that has answered as another device, and of nil once that is over.
	WrongDevice func(device string, open *port.Port)
	// OpenSocket, if set, is called in place of the Listen of a device's socket for policies.
	OpenSocket func(device string, socket *policy.Socket) error

	subscribe device.Subscribe // nil subscribes at the brokers that the file names
	reported  func(device string, samples []driver.Sample)
	emulated  func(device string) net.Conn
}

// A Robot is a File at work. It implements env.Environment.
type Robot struct {
	file    *robotfile.File
	devices *device.Set
	memory  *memory.Memory
	done    *formula.Expr // of the task in hand

	memoryValues func() map[string][]string
}

// New returns the robot that a file describes, with the memory that it last
// had. Its devices are opened by the first run.
func New(file *File, options Options) *Robot {
	compiled := file.compiled()
	return &Robot{
		file: compiled, memory: memory.Load(compiled, options.StateDir), memoryValues: sync.OnceValue(compiled.MemoryValues),
		devices: device.NewSet(compiled, device.Options{
			Dial: options.Dial, Hardware: options.Hardware, Subscribe: options.subscribe, WrongDevice: options.WrongDevice,
			Reported: options.reported, Pace: options.Pace, Now: options.Now, Simulated: options.Simulated, ReadOnly: options.ReadOnly,
			Emulated: options.emulated, OpenSocket: options.OpenSocket,
		}),
	}
}

// Close lets go of the devices, and leaves them as they are.
func (r *Robot) Close() { r.devices.Close() }

// Describe implements env.Environment.
func (r *Robot) Describe() env.Description {
	return env.Description{
		Name: r.file.Name, Instructions: r.file.Instructions, Guards: r.file.Guards, Actions: r.file.Offers(),
		Simulated: r.devices.Simulated, Notes: r.file.PaceNotes(r.devices.Pace), StartPoses: r.devices.StartPoses(),
		Memory: r.memory.Values(), Unsure: r.memory.Unsure(), MemoryValues: r.memoryValues(), Sight: r.sight(),
	}
}

func (r *Robot) sight() *env.Sight {
	from := r.file.Sight
	if len(from.Cameras) == 0 {
		return nil
	}
	return &env.Sight{Names: r.file.Images, OffDisk: from.OffDisk, OffBroker: from.OffBroker, Capture: func(ctx context.Context) (images []env.Image, err error) {
		taken, err := r.devices.Capture(ctx, from.Cameras)
		for _, image := range taken {
			images = append(images, env.Image(image))
		}
		return images, err
	}}
}

// Readings says how the robot stands. It does no I/O.
func (r *Robot) Readings() env.Readings { return r.view().Gauges() }

// Safety implements env.Environment.
func (r *Robot) Safety() env.Safety {
	safety := env.Safety{Targets: r.devices.Targets(), Interlocks: interlocks{r}}
	if len(r.file.OnStop) > 0 {
		safety.AfterStop = r.afterStop
	}
	return safety
}

// Idle looks after the devices between runs. One that is not known to be stopped gets a
// stop. If connect is set, each is then watched, so that its readings flow. Nothing is made live.
func (r *Robot) Idle(ctx context.Context, connect bool) { r.devices.Idle(ctx, connect) }

// Begin implements env.Environment.
func (r *Robot) Begin(ctx context.Context, task env.Task) error {
	r.devices.Rest.Set(false)
	r.devices.Readings.SetFault(nil)
	r.done = r.file.Find(task).Done
	// No monitor can watch the interlocks until each has its readings. One that is known to be false counts all the same.
	sound, fail := context.WithCancelCause(context.Background()) // it keeps the first cause
	defer fail(nil)
	defer r.devices.Readings.Listen(func() {
		if err := ending.Catch(r.breached); err != nil {
			fail(err)
		}
	})()
	err := r.devices.Connect(ctx, fail) // even if the run cannot start, for the sake of its stop
	if why := r.memory.Unsure(); why != "" {
		return ending.Because(ending.MemoryUnsure, "memory is unsure: %s", why)
	} else if err := cmp.Or(context.Cause(sound), err); err != nil {
		return err
	}
	if err := r.devices.OpenSockets(); err != nil {
		return err
	}
	return r.awaitFirstReadings(ctx, sound)
}

// awaitFirstReadings holds the start while a reading that the run cannot do
// without has yet to come. A sensor that works sends one within its max_age.
// After that the run goes on, to meet it as it does any unknown value.
func (r *Robot) awaitFirstReadings(ctx, sound context.Context) error {
	const period = 20 * time.Millisecond
	began, said := time.Now(), map[string]bool{}
	for {
		now := r.view()
		if err := cmp.Or(context.Cause(sound), now.Readings.Fault); err != nil {
			return err
		}
		awaited := now.Awaited(r.done, time.Since(began))
		if len(awaited) == 0 {
			return nil
		}
		for _, what := range awaited {
			if !said[what] {
				said[what] = true
				env.SayWaiting(ctx, what)
			}
		}
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Enable implements env.Environment.
func (r *Robot) Enable(permit context.Context) error {
	return r.devices.Enable(permit, r.devices.Readings.Raise)
}

func (r *Robot) view() *readings.View {
	return readings.NewView(r.file, r.devices.Readings.Snapshot(), r.memory.Values())
}

// freshView polls the devices, and returns the robot as it then stands.
func (r *Robot) freshView(ctx context.Context) (*readings.View, error) {
	if err := r.devices.Refresh(ctx); err != nil {
		return nil, err
	}
	return r.view(), nil
}

// Observe implements env.Environment.
func (r *Robot) Observe(ctx context.Context) (env.Observation, error) {
	now, err := r.freshView(ctx)
	if err == nil {
		err = now.PastLimit(r.done)
	}
	if err != nil {
		return env.Observation{}, err
	}
	seen := env.Observation{Facts: now.Facts(), Texts: now.Texts(), Done: now.IsDone(r.done)}
	for _, a := range r.file.Actions {
		offer, withheld, offered := a.Offer(now.Value, now.Memory)
		if seen.Withheld = append(seen.Withheld, withheld...); offered {
			seen.Offers = append(seen.Offers, offer)
		}
	}
	return seen, nil
}

// interlocks are the file's interlocks, and the devices' own faults.
type interlocks struct{ *Robot }

func (i interlocks) Notify(changed func()) { i.devices.Readings.Notify(changed) }
func (i interlocks) Check() error          { return i.view().CheckInterlocks() }

// Remember is a person's word on memory: it corrects these values, and
// confirms the rest. A starting pose, as DEVICE.pose, confirms nothing else.
// It must not be called while an action is running.
func (r *Robot) Remember(corrections action.Fields) error {
	rest, confirmPoses, err := r.devices.SplitStartPoses(corrections)
	if err == nil && (len(rest) > 0 || len(corrections) == 0) {
		err = r.correctMemory(rest)
	}
	if err == nil {
		confirmPoses()
	}
	return err
}

func (r *Robot) correctMemory(corrections action.Fields) error {
	for _, field := range corrections {
		slot := action.Field{Name: field.Name, Value: r.file.Memory.Get(field.Name)}
		if slot.Value.IsNull() {
			keys := append(robotfile.FieldNames(r.file.Memory), slices.Sorted(maps.Keys(r.devices.StartPoses()))...)
			return fmt.Errorf("memory has no %q; %s", field.Name, conf.Suggest(field.Name, keys))
		}
		if _, err := robotfile.SameKind(slot, field.Value); err != nil {
			return err
		}
	}
	return r.memory.Store(corrections, "")
}
