package robot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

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

	mu      sync.Mutex
	port    *port.Port
	current *session
	owed    bool        // it is ours to stop: it has answered, or we have taken it over
	adrift  atomic.Bool // it has confirmed no stop since we began, since a fault, or since it went
}

// A session is one instance of the driver. One that cannot be trusted any more
// is dropped for a new one, since a driver can stop a device that it has never seen.
type session struct {
	driver.Device
	listener  driver.Listener // the same device, if it is one
	ctx       context.Context
	retire    context.CancelFunc
	connected atomic.Bool // otherwise it is there only to send a stop
	faulted   atomic.Bool // the next run must connect afresh
	panicked  atomic.Bool
	stopping  atomic.Bool // still set at the next stop if the last one hung or panicked
}

var errUnwatched = errors.New("its driver has stopped watching it")

// session returns the session in use if that will do, and otherwise a new one.
func (l *link) session(willDo func(*session) bool) (*session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gone := l.port != nil && l.port.Gone()
	if s := l.current; s != nil && !gone && !s.panicked.Load() && !s.stopping.Load() && willDo(s) {
		return s, nil
	}
	l.drop(gone)
	if l.Port != nil && l.port == nil {
		var err error
		if l.port, err = l.dial(l.name, *l.Port); err != nil {
			return nil, err
		}
	}
	s := &session{}
	s.ctx, s.retire = context.WithCancel(context.Background())
	s.Device = l.New(driver.Host{
		Port: l.port, Header: l.header,
		Report: func(samples ...driver.Sample) {
			if s.ctx.Err() == nil {
				l.panel.report(l.name, samples)
			}
		},
		Fault: func(err error) { l.raise(s, err) },

		Subscribe: l.subscriber(s), StartPose: l.startPose.take, Pace: l.pace, Rest: l.rest,
	})
	s.listener, _ = s.Device.(driver.Listener)
	if l.readOnly {
		s.Device = onlooker{s.Device}
	}
	l.current = s
	return s, nil
}

func (l *link) drop(portToo bool) {
	if l.current != nil {
		l.current.retire()
		l.current = nil
	}
	if portToo && l.port != nil {
		_ = l.port.Close() // nothing is left to send
		l.port = nil
	}
}

func (l *link) raise(s *session, err error) {
	if s.faulted.Store(true); s.ctx.Err() == nil {
		l.adrift.Store(true)
		l.startPose.void()
		l.panel.raise(l.fault(err))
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
	s, err := l.session(func(s *session) bool { return s.connected.Load() && !s.faulted.Load() })
	if err != nil || s.connected.Load() {
		return l.fault(err)
	}
	l.forget(s, notRead) // it may have restarted, or be another by now
	if err := s.call(func(d driver.Device) error { return d.Connect(ctx) }); err != nil {
		// It may have got some of its pins, and a crash may have left those driven.
		// One that a stop cut short is left alone, as that stop reports it.
		if len(l.parts) > 0 && ctx.Err() == nil {
			attempt, cancel := context.WithTimeout(context.Background(), stop.AttemptDeadline)
			defer cancel()
			_ = s.call(func(d driver.Device) error { return d.Stop(attempt) }) // the fault says why it may fail
		}
		return l.fault(err)
	}
	s.connected.Store(true)
	l.takeOn(nil)
	go func() {
		l.raise(s, cmp.Or(s.call(func(d driver.Device) error { return d.Watch(s.ctx) }), errUnwatched))
		l.forget(s, driver.Sample{Unknown: "its device is lost"}) // after the fault, which is the cause
	}()
	return nil
}

// takeOn makes the device ours to stop, through a port that is open already if one is given.
func (l *link) takeOn(open *port.Port) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.owed, l.port = !l.readOnly, cmp.Or(open, l.port)
}

// call survives a driver's panic, and trusts that driver no further.
func (s *session) call(work func(driver.Device) error) error {
	returned := false
	err := ending.Catch(func() error {
		err := work(s.Device)
		returned = true
		return err
	})
	if !returned {
		s.panicked.Store(true)
	}
	return err
}

// usable returns the session if it may be told anything but a stop.
func (l *link) usable() *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.current; s != nil && s.connected.Load() {
		return s
	}
	return nil
}

// use makes a call on the device, unless ctx is done.
func (l *link) use(ctx context.Context, work func(driver.Device) error) error {
	s := l.usable()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s == nil {
		return l.fault(errors.New("it is not connected"))
	}
	err := s.call(work)
	if err != nil && ctx.Err() == nil {
		s.faulted.Store(true)
	}
	return l.fault(err)
}

func (l *link) target() stop.Target {
	target := stop.Target{Name: l.name, Stop: l.stop}
	if l.Port != nil {
		target.Boot = l.Port.Boot
	}
	return target
}

// stop is one attempt. A port that has gone is opened again, so a device that
// comes back gets its stop; its new session can send nothing else.
func (l *link) stop(ctx context.Context) error {
	l.mu.Lock()
	owed := l.owed
	l.mu.Unlock()
	if !owed {
		return stop.ErrNotOpened
	}
	l.adrift.Store(true)
	s, err := l.session(func(*session) bool { return true })
	if err != nil {
		return err
	}
	s.stopping.Store(true)
	err = s.Stop(ctx)
	s.stopping.Store(false)
	l.adrift.Store(err != nil)
	return err
}

// needsStop reports whether the device may be doing something that we cannot see.
func (l *link) needsStop() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owed && (l.adrift.Load() || l.port != nil && l.port.Gone())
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
	l.owed = false
	l.drop(true)
	_ = l.header.Close() // nothing is left to send
}
