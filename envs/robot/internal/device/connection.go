package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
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

// A Connection is the robot's hold on one device. Its port stays open for as long as
// it works, because each opening resets an Arduino.
type Connection struct {
	*robotfile.Device
	set       *Set
	header    *boards.Header
	startPose *startPose
	socket    *policy.Socket // nil if it follows no policy
	opening   socketState
	access    func() (broker.Access, error) // read once, so that a later stop needs no disk

	keep        keep
	onStopLimit keep // holds what on_stop has switched to the same time, though that is not kept
	state       stop.State
	calls       atomic.Int32           // on its drivers, that have not returned
	remark      atomic.Pointer[string] // on the step in progress

	// raising is held until a fault is stored. Its doubt can start a new session, whose unknown readings would pass for the cause.
	raising sync.Mutex

	mu       sync.Mutex
	port     *port.Port
	current  *session
	dialling *dialling // nil unless the port is being opened
	wrong    error     // what is on the port has answered as something else
	checked  bool      // a Connect has ended
	wasWrong bool      // as the last one ended; this outlasts an unplug
	closed   bool
}

// NoStopSent begins the error of a stop that was withheld, because its port is another device's.
const NoStopSent = "no stop was sent"

var (
	errUnwatched    = errors.New("its driver has stopped watching it")
	errClosed       = errors.New("it has been closed")
	errNotConnected = stop.ErrUnchecked
)

// session returns the session in use if that will do, and otherwise a new one.
// It looks at ctx under the lock, so that a call which a stop has cancelled cannot drop that stop's session.
func (c *Connection) session(ctx context.Context, willDo func(*session) bool) (*session, error) {
	if err := c.openPort(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch s := c.current; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.closed:
		return nil, errClosed
	case c.Port != nil && c.port == nil:
		return nil, port.ErrGone
	case s != nil && !s.broken.Load() && willDo(s):
		return s, nil
	}
	c.drop(false)
	s := &session{conn: c}
	s.ctx, s.retire = context.WithCancel(context.Background())
	s.Device = c.New(driver.Host{
		Port: c.port, Header: c.header, Link: c.linker(s),
		Report: func(samples ...driver.Sample) {
			if s.ctx.Err() == nil {
				c.set.Readings.Report(c.Name, samples)
			}
			if c.set.Reported != nil {
				c.set.Reported(c.Name, samples)
			}
		},
		Fault:  func(err error) { c.raise(s, err, false) },
		Remark: func(text string) { c.remark.Store(&text) }, Policy: c.socket,

		Subscribe: c.subscriber(s), StartPose: c.startPose.take, Pace: c.set.Pace, Rest: &c.set.Rest, Now: c.set.Now, Emulated: c.emulated(),
	})
	s.listener, _ = s.Device.(driver.Listener)
	s.camera, _ = s.Device.(driver.Camera)
	if c.set.ReadOnly {
		s.Device = readOnlyDevice{s.Device}
	}
	c.current = s
	return s, nil
}

func (c *Connection) emulated() func() net.Conn {
	if c.set.Emulated == nil {
		return nil
	}
	return func() net.Conn { return c.set.Emulated(c.Name) }
}

func anySession(*session) bool { return true }

func (c *Connection) drop(portToo bool) {
	if s := c.current; s != nil {
		if c.keep.cutShort(); s.connected.Load() && !s.faulted.Load() && !c.closed {
			c.state.SetOffline(errNotConnected)
		}
		s.retire()
		c.current = nil
	}
	if portToo && c.port != nil {
		c.setWrong(nil)
		_ = c.port.Close() // nothing is left to send
		c.port = nil
	}
}

// raise doubts the stop at a session's first fault, and when its device restarts or is lost.
// A fault that lasts, such as an overload, must not undo each confirmation.
func (c *Connection) raise(s *session, err error, lost bool) {
	c.raising.Lock()
	defer c.raising.Unlock()
	inUse := s.ctx.Err() == nil // first, since one that has faulted may be dropped at any moment
	if s.faulted.Store(true); inUse {
		c.raiseIfKept(err)
		if first := !s.raised.Swap(true); first || lost || errors.Is(err, driver.ErrRestarted) {
			c.doubt(stop.ErrPending)
			c.state.SetOffline(err)
		}
		c.startPose.void()
		c.set.Readings.Raise(c.fault(err))
	}
}

// canAct is true of all that has a port or takes commands over MQTT, since each such driver has a stop to send.
func (c *Connection) canAct() bool {
	return c.Port != nil || c.OverMQTT() || slices.ContainsFunc(c.Operations, func(o driver.Operation) bool { return o.Effect != driver.Observes })
}

func (c *Connection) doubt(why error) {
	if c.canAct() && !c.set.ReadOnly {
		c.keep.cutShort()
		c.state.Doubt(why)
	}
}

// forget puts one sample in place of each of the device's readings.
func (c *Connection) forget(s *session, sample driver.Sample) {
	samples := make([]driver.Sample, len(c.Readings))
	for i, reading := range c.Readings {
		samples[i] = sample
		samples[i].Name = reading.Name
	}
	c.raising.Lock()
	defer c.raising.Unlock()
	if s.ctx.Err() == nil {
		c.set.Readings.Report(c.Name, samples)
	}
}

// Connect opens the device and watches it, unless that is so already.
func (c *Connection) Connect(ctx context.Context) error {
	c.dropGonePort(ctx) // a program's too, which a stop never starts again: the new one could not say what has become of the old one's work
	s, err := c.session(ctx, func(s *session) bool { return s.connected.Load() && !s.faulted.Load() })
	if err != nil || s.connected.Load() {
		return c.fault(err)
	}
	c.forget(s, readings.NotRead) // it may have restarted, or be another by now
	err = s.call(ctx, c.usualDeadline(), func(d driver.Device) error { return d.Connect(ctx) })
	if err == nil || ctx.Err() == nil {
		c.noteConnect(err)
	}
	if err != nil {
		return c.fault(err)
	}
	s.connected.Store(true)
	go func() {
		c.lose(s, cmp.Or(s.catch(func(d driver.Device) error { return d.Watch(s.ctx) }), errUnwatched))
	}()
	return nil
}

// lose ends the watch on a session's device. That happens once, whether Watch or a stop meets the loss first.
func (c *Connection) lose(s *session, err error) {
	s.losing.Do(func() {
		s.unwatched.Store(true)
		c.raise(s, err, true)
		c.forget(s, driver.Sample{Unknown: "its device is lost"}) // after the fault, which is the cause
	})
}

// usable returns the session if it may be told anything but a stop.
func (c *Connection) usable() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.current; s != nil && s.connected.Load() && !s.broken.Load() {
		return s
	}
	return nil
}

// Connected reports whether the device has passed its checks.
func (c *Connection) Connected() bool { return c.usable() != nil }

// Adopt takes over a port that another process opened. wrong is set if that had answered as another device.
func (c *Connection) Adopt(open *os.File, wrong bool) {
	if open != nil {
		c.port = port.Adopt(c.Port.Path, open)
	}
	if wrong {
		c.wrong = errors.New("its port has answered as another device")
	}
}

// use makes a call on the device, unless ctx is done.
func (c *Connection) use(ctx context.Context, work func(driver.Device) error) error {
	s := c.usable()
	if err := ctx.Err(); err != nil || s == nil {
		return cmp.Or(err, c.fault(errNotConnected))
	}
	return c.noteFailure(ctx, s, s.call(ctx, c.usualDeadline(), work))
}

// noteFailure has a session that failed by itself connected afresh for the next run.
func (c *Connection) noteFailure(ctx context.Context, s *session, err error) error {
	if err != nil && ctx.Err() == nil {
		s.faulted.Store(true)
		c.state.SetOffline(err)
	}
	return c.fault(err)
}

func (c *Connection) boot() time.Duration {
	if c.Port == nil {
		return 0
	}
	return c.Port.Boot
}

func (c *Connection) target() stop.Target {
	return stop.Target{Name: c.Name, Stop: c.stop, Boot: c.boot(), State: &c.state, KeptUntil: c.keep.get}
}

// stop is one attempt, on a device that need never have connected. A port that has gone is
// opened again, so a device that comes back gets its stop; its new session can send nothing else.
func (c *Connection) stop(ctx context.Context) error {
	if c.set.ReadOnly {
		return stop.ErrNotOpened
	}
	if c.socket != nil {
		c.socket.MarkStopped()
	}
	c.mu.Lock()
	old := c.current
	c.mu.Unlock()
	if old != nil && old.broken.Load() && old.connected.Load() { // its successor will not be watched
		c.set.Readings.Raise(c.fault(errors.New("its driver has hung or panicked; check the device, and restart s1edge")))
	}
	s, err := c.session(ctx, anySession)
	if errors.Is(err, errClosed) && c.keep.get().IsZero() { // as it was left
		err, _ = c.state.Get()
	}
	if s == nil {
		return err
	}
	c.mu.Lock()
	wrong := c.wrong
	c.mu.Unlock()
	if wrong != nil {
		return fmt.Errorf("%s, since %w", NoStopSent, wrong)
	}
	if err = s.stop(ctx); err != nil && !c.canAct() && !s.connected.Load() {
		return stop.ErrNotOpened
	}
	return err
}

// fault makes a driver's error into the cause of an ending.
func (c *Connection) fault(err error) error {
	if err == nil {
		return nil
	}
	return ending.Of(fmt.Errorf("%s: %w", c.Name, err), ending.DeviceError)
}

func (c *Connection) close() {
	if c.socket != nil {
		defer c.socket.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.drop(true)
	_ = c.header.Close() // nothing is left to send
}
