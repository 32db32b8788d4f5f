package robot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// A link is the robot's hold on one device.
type link struct {
	*device
	dial    Dial
	panel   *panel
	current atomic.Pointer[session] // nil until the device has answered
}

// A session lasts from the opening of a device to its closing.
type session struct {
	driver.Device
	port     *port.Port
	cancel   context.CancelFunc
	watching sync.WaitGroup
	lost     atomic.Bool // nothing watches the device any more
}

var errUnwatched = errors.New("its driver has stopped watching it")

// connect opens the device, unless it is open and watched already.
func (l *link) connect(ctx context.Context) error {
	if s := l.current.Load(); s != nil && !s.lost.Load() {
		return nil
	}
	l.close()
	s, err := l.open()
	if err == nil {
		if err = ending.Catch(func() error { return s.Connect(ctx) }); err != nil {
			s.close()
		}
	}
	if err != nil {
		return l.fault(err)
	}
	var watch context.Context
	watch, s.cancel = context.WithCancel(context.Background())
	s.watching.Go(func() {
		if err := ending.Catch(func() error { return s.Watch(watch) }); watch.Err() == nil {
			s.lost.Store(true)
			l.panel.raise(l.fault(cmp.Or(err, errUnwatched)))
		}
	})
	l.current.Store(s)
	return nil
}

func (l *link) open() (*session, error) {
	s := &session{cancel: func() {}}
	if l.Port != nil {
		var err error
		if s.port, err = l.dial(l.name, *l.Port); err != nil {
			return nil, err
		}
	}
	s.Device = l.New(driver.Host{
		Port:   s.port,
		Report: func(samples ...driver.Sample) { l.panel.report(l.name, samples) },
		Fault:  func(err error) { l.panel.raise(l.fault(err)) },
	})
	return s, nil
}

// use makes a call on the device, unless ctx is done.
func (l *link) use(ctx context.Context, call func(driver.Device) error) error {
	s := l.current.Load()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s == nil {
		return l.fault(errors.New("it is not connected"))
	}
	return l.fault(ending.Catch(func() error { return call(s) }))
}

func (l *link) stop(ctx context.Context) error {
	s := l.current.Load()
	if s == nil {
		return stop.ErrNotOpened
	}
	return s.Stop(ctx)
}

// fault makes a driver's error into the cause of an ending.
func (l *link) fault(err error) error {
	if err == nil {
		return nil
	}
	return ending.Of(fmt.Errorf("%s: %w", l.name, err), ending.DeviceError)
}

func (l *link) close() {
	if s := l.current.Swap(nil); s != nil {
		s.close()
	}
}

func (s *session) close() {
	s.cancel()
	if s.port != nil {
		_ = s.port.Close() // nothing is left to send
	}
	s.watching.Wait()
}
