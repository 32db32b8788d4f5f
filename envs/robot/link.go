package robot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// A link is the robot's hold on one device. Its port stays open for as long as
// it works, because each opening resets an Arduino.
type link struct {
	*device
	dial      Dial
	header    *boards.Header
	subscribe subscribe
	panel     *panel
	startPose *startPose
	pace      driver.Pace
	rest      *driver.Rest
	readOnly  bool

	noteWrong func(device string, open *port.Port)

	state stop.State
	calls atomic.Int32 // on its drivers, that have not returned

	mu       sync.Mutex
	port     *port.Port
	current  *session
	dialling *dialling // nil unless the port is being opened
	wrong    error     // what is on the port has answered as something else
	checked  bool      // a Connect has ended
	wasWrong bool      // as the last one ended; this outlasts an unplug
	closed   bool
}

var (
	errUnwatched    = errors.New("its driver has stopped watching it")
	errLetGo        = errors.New("it has been closed")
	errNotConnected = errors.New("it is not connected")
)

// session returns the session in use if that will do, and otherwise a new one.
// It looks at ctx under the lock, so that a call which a stop has cancelled cannot drop that stop's session.
func (l *link) session(ctx context.Context, willDo func(*session) bool) (*session, error) {
	if err := l.openPort(ctx); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch s := l.current; {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case l.closed:
		return nil, errLetGo
	case l.Port != nil && l.port == nil:
		return nil, port.ErrGone
	case s != nil && !s.broken.Load() && willDo(s):
		return s, nil
	}
	l.drop(false)
	s := &session{link: l}
	s.ctx, s.retire = context.WithCancel(context.Background())
	s.Device = l.New(driver.Host{
		Port: l.port, Header: l.header,
		Report: func(samples ...driver.Sample) {
			if s.ctx.Err() == nil {
				l.panel.report(l.name, samples)
			}
		},
		Fault: func(err error) { l.raise(s, err, false) },

		Subscribe: l.subscriber(s), StartPose: l.startPose.take, Pace: l.pace, Rest: l.rest,
	})
	s.listener, _ = s.Device.(driver.Listener)
	if l.readOnly {
		s.Device = onlooker{s.Device}
	}
	l.current = s
	return s, nil
}

func anySession(*session) bool { return true }

func (l *link) drop(portToo bool) {
	if s := l.current; s != nil {
		if s.connected.Load() && !s.faulted.Load() && !l.closed {
			l.state.SetOffline(errNotConnected)
		}
		s.retire()
		l.current = nil
	}
	if portToo && l.port != nil {
		l.setWrong(nil)
		_ = l.port.Close() // nothing is left to send
		l.port = nil
	}
}

// raise doubts the stop at a session's first fault, and when its device restarts or is lost.
// A fault that lasts, such as an overload, must not undo each confirmation.
func (l *link) raise(s *session, err error, lost bool) {
	if s.faulted.Store(true); s.ctx.Err() == nil {
		if first := !s.raised.Swap(true); first || lost || errors.Is(err, driver.ErrRestarted) {
			l.doubt(stop.ErrPending)
			l.state.SetOffline(err)
		}
		l.startPose.void()
		l.panel.raise(l.fault(err))
	}
}

// canAct is true of all that has a port, since each such driver has a stop to send.
func (d *device) canAct() bool {
	return d.Port != nil || slices.ContainsFunc(d.Operations, func(o driver.Operation) bool { return o.Effect != driver.Observes })
}

func (l *link) doubt(why error) {
	if l.canAct() && !l.readOnly {
		l.state.Doubt(why)
	}
}

// forget puts one sample in place of each of the device's readings.
func (l *link) forget(s *session, sample driver.Sample) {
	samples := make([]driver.Sample, len(l.Readings))
	for i, reading := range l.Readings {
		samples[i] = sample
		samples[i].Name = reading.Name
	}
	if s.ctx.Err() == nil {
		l.panel.report(l.name, samples)
	}
}

// connect opens the device and watches it, unless that is so already.
func (l *link) connect(ctx context.Context) error {
	s, err := l.session(ctx, func(s *session) bool { return s.connected.Load() && !s.faulted.Load() })
	if err != nil || s.connected.Load() {
		return l.fault(err)
	}
	l.forget(s, notRead) // it may have restarted, or be another by now
	err = s.call(ctx, l.usualDeadline(), func(d driver.Device) error { return d.Connect(ctx) })
	if err == nil || ctx.Err() == nil {
		l.noteConnect(err)
	}
	if err != nil {
		return l.fault(err)
	}
	s.connected.Store(true)
	go func() {
		err := cmp.Or(s.catch(func(d driver.Device) error { return d.Watch(s.ctx) }), errUnwatched)
		l.raise(s, err, true)
		l.forget(s, driver.Sample{Unknown: "its device is lost"}) // after the fault, which is the cause
	}()
	return nil
}

// usable returns the session if it may be told anything but a stop.
func (l *link) usable() *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.current; s != nil && s.connected.Load() && !s.broken.Load() {
		return s
	}
	return nil
}

// use makes a call on the device, unless ctx is done.
func (l *link) use(ctx context.Context, work func(driver.Device) error) error {
	s := l.usable()
	if err := ctx.Err(); err != nil || s == nil {
		return cmp.Or(err, l.fault(errNotConnected))
	}
	return l.blame(ctx, s, s.call(ctx, l.usualDeadline(), work))
}

// blame has a session that failed by itself connected afresh for the next run.
func (l *link) blame(ctx context.Context, s *session, err error) error {
	if err != nil && ctx.Err() == nil {
		s.faulted.Store(true)
		l.state.SetOffline(err)
	}
	return l.fault(err)
}

func (d *device) boot() time.Duration {
	if d.Port == nil {
		return 0
	}
	return d.Port.Boot
}

func (l *link) target() stop.Target {
	return stop.Target{Name: l.name, Stop: l.stop, Boot: l.boot(), State: &l.state}
}

// stop is one attempt, on a device that need never have connected. A port that has gone is
// opened again, so a device that comes back gets its stop; its new session can send nothing else.
func (l *link) stop(ctx context.Context) error {
	if l.readOnly {
		return stop.ErrNotOpened
	}
	s, err := l.session(ctx, anySession)
	if errors.Is(err, errLetGo) { // as it was left
		err, _ = l.state.Get()
	}
	if s == nil {
		return err
	}
	l.mu.Lock()
	wrong := l.wrong
	l.mu.Unlock()
	if wrong != nil {
		return fmt.Errorf("no stop was sent, since %w", wrong)
	}
	if err = s.stop(ctx); err != nil && !l.canAct() && !s.connected.Load() {
		return stop.ErrNotOpened
	}
	return err
}

// fault makes a driver's error into the cause of an ending.
func (l *link) fault(err error) error {
	if err == nil {
		return nil
	}
	return ending.Of(fmt.Errorf("%s: %w", l.name, err), ending.DeviceError)
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.drop(true)
	_ = l.header.Close() // nothing is left to send
}
