// Package device holds a robot's connections to its devices. Every call on a driver is made here,
// and none is trusted to return.
package device

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// Options say how the devices are reached. Those that are nil lead to the ones that the file names.
type Options struct {
	Dial        func(device string, address port.Address) (*port.Port, error)
	OpenSocket  func(device string, socket *policy.Socket) error
	Hardware    boards.Hardware
	Subscribe   Subscribe
	WrongDevice func(device string, open *port.Port)
	Reported    func(device string, samples []driver.Sample) // if set, is told of readings too
	Emulated    func(device string) net.Conn                 // nil outside a simulation
	Now         func() (time.Time, bool)
	Pace        driver.Pace
	Simulated   bool
	ReadOnly    bool
}

// A Set is the devices of one robot.
type Set struct {
	Options
	Connections []*Connection
	Readings    *readings.Store
	Rest        driver.Rest
	watchful    bool // even between runs, a reading that lasts an instant may start a task, or forbid the next
}

// NewSet opens nothing yet.
func NewSet(file *robotfile.File, options Options) *Set {
	if options.Dial == nil {
		options.Dial = func(_ string, address port.Address) (*port.Port, error) { return port.Open(address) }
	}
	if options.OpenSocket == nil {
		options.OpenSocket = func(_ string, socket *policy.Socket) error { return socket.Listen() }
	}
	if options.Hardware == nil {
		options.Hardware = boards.Linux(file.Board)
	}
	if options.Subscribe == nil {
		options.Subscribe = AtBroker(file)
	}
	if options.Now == nil {
		options.Now = boards.Now
	}
	if options.WrongDevice == nil {
		options.WrongDevice = func(string, *port.Port) {}
	}
	set := &Set{Options: options, Readings: readings.NewStore(file.Devices)}
	for _, t := range file.Triggers {
		set.watchful = set.watchful || t.Condition != nil || len(file.Interlocks) > 0
	}
	for _, d := range file.Devices {
		c := &Connection{Device: d, set: set, startPose: newStartPose(d, options.Simulated), header: boards.NewHeader(file.Board, options.Hardware)}
		if d.Follow != nil {
			c.socket = policy.NewSocket(d.Follow.Socket)
		}
		c.doubt(stop.ErrPending) // it may be as a crash left it
		c.state.SetOffline(errNotConnected)
		c.access = sync.OnceValues(func() (broker.Access, error) { return file.AccessOf(d) })
		set.Connections = append(set.Connections, c)
	}
	return set
}

// Close lets go of the devices, and leaves them as they are.
func (set *Set) Close() {
	const patience = time.Second // for one that a hung call still has
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = set.Each(func(c *Connection) error { c.close(); return nil })
	}()
	select {
	case <-closed:
	case <-time.After(patience):
	}
}

// Targets returns the devices as a latch stops them.
func (set *Set) Targets() (targets []stop.Target) {
	for _, c := range set.Connections {
		targets = append(targets, c.target())
	}
	return targets
}

// Connect opens and watches the devices. It tries all, even if one fails, so that
// one which is another device can say so before the stop. failed is told of each failure as it comes.
func (set *Set) Connect(ctx context.Context, failed func(error)) error {
	return set.Each(func(c *Connection) error {
		err := c.Connect(ctx)
		if err != nil {
			failed(err)
		}
		return err
	})
}

// Refresh polls the devices, and returns at the first fault.
func (set *Set) Refresh(ctx context.Context) error {
	for err := range set.together(func(c *Connection) error {
		return c.use(ctx, func(d driver.Device) error { return d.Refresh(ctx) })
	}) {
		if err != nil {
			return err
		}
	}
	return nil
}

// Each runs work on every connection at once, waits for all, and returns the first failure.
func (set *Set) Each(work func(*Connection) error) (first error) {
	for err := range set.together(work) {
		first = cmp.Or(first, err)
	}
	return first
}

// Enable makes the devices live. failed is told of the first failure as it comes.
func (set *Set) Enable(permit context.Context, failed func(error)) error {
	// A fault ends the others' calls. They are waited for, so that none outlasts the stop unseen.
	ctx, end := context.WithCancelCause(permit)
	defer end(nil)
	err := set.Each(func(c *Connection) error {
		if c.keep.inForce() { // it is live still, and Enable would make it safe
			return nil
		}
		err := c.use(ctx, func(d driver.Device) (err error) {
			defer func() { // even if it panics
				if permit.Err() != nil {
					c.noteOvertaken(errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx)))
				}
			}()
			return d.Enable(ctx)
		})
		if err != nil {
			if ctx.Err() == nil {
				failed(err)
			}
			end(err)
		} else if c.socket != nil {
			c.socket.MarkLive(permit)
		}
		return err
	})
	if err != nil && permit.Err() == nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return cmp.Or(err, permit.Err())
}

// together runs work on every connection at once, and yields the results as they come.
func (set *Set) together(work func(*Connection) error) func(yield func(error) bool) {
	results := make(chan error, len(set.Connections))
	for _, c := range set.Connections {
		go func() { results <- ending.Catch(func() error { return work(c) }) }()
	}
	return func(yield func(error) bool) {
		for range set.Connections {
			if !yield(<-results) {
				return
			}
		}
	}
}

// Relax takes the torque off arms that need not pass their checks, since one may be too hot to.
func (set *Set) Relax(latch *stop.Latch, gripperToo bool) error {
	return set.Each(func(c *Connection) error {
		if c.Places == nil {
			return nil // a camera
		}
		s, err := c.session(latch.Armed(), anySession)
		if err == nil {
			err = s.call(latch.Armed(), c.usualDeadline(), func(d driver.Device) error { return d.(driver.Relaxer).Relax(latch.Permit(), gripperToo) })
		}
		return c.fault(err)
	})
}

// RefreshOne polls the device of a name.
func (set *Set) RefreshOne(ctx context.Context, name string) error {
	return set.Each(func(c *Connection) error {
		if c.Name != name {
			return nil
		}
		return c.use(ctx, func(d driver.Device) error { return d.Refresh(ctx) })
	})
}
