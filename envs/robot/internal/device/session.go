package device

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

const (
	// windDown is how long a driver has to return from a call that is over.
	windDown = stop.AttemptDeadline
	// promptly is how soon it must return, for its word that it has written nothing more to be taken.
	promptly = 20 * time.Millisecond
	// longestCall bounds Connect, Refresh and Enable, well past any driver's own patience.
	longestCall = 30 * time.Second
)

var (
	errHung     = errors.New("its driver does not return; cut its power if it is moving, and restart s1edge")
	errLateCall = errors.New("a call on its driver that had hung has ended, and may have reached it; restart s1edge")
)

// A session is one instance of the driver. One that cannot be trusted any more
// is dropped for a new one, since a driver can stop a device that it has never seen.
type session struct {
	driver.Device
	conn      *Connection
	listener  driver.Listener // the same device, if it is one
	camera    driver.Camera   // likewise
	ctx       context.Context
	retire    context.CancelFunc
	losing    sync.Once
	connected atomic.Bool // otherwise it is there only to send a stop
	unwatched atomic.Bool // its device is lost
	faulted   atomic.Bool // the next run must connect afresh
	broken    atomic.Bool // it has panicked or hung
	raised    atomic.Bool // it has reported a fault
}

// catch survives a driver's panic, and trusts that driver no further.
func (s *session) catch(work func(driver.Device) error) error {
	s.conn.calls.Add(1)
	defer s.conn.calls.Add(-1)
	returned := false
	err := ending.Catch(func() error {
		err := work(s.Device)
		returned = true
		return err
	})
	if !returned {
		s.broken.Store(true)
	}
	return err
}

// A deadline is the time that a call has, and the fault if it takes longer. The zero one never comes.
type deadline struct {
	after  time.Duration
	fault  error
	cancel func() // ends the call, if the stop that follows the fault may not
}

func (c *Connection) usualDeadline() deadline {
	limit := longestCall + c.boot()
	return deadline{after: limit, fault: fmt.Errorf("its driver has not returned in %s; check the device and its wiring, and restart s1edge", limit)}
}

// call does not trust the driver to return: it gives up soon after the deadline, or after ctx is done.
func (s *session) call(ctx context.Context, limit deadline, work func(driver.Device) error) error {
	returned := make(chan error, 1)
	go func() { returned <- s.catch(work) }()
	var overdue <-chan time.Time
	if limit.after > 0 {
		overdue = time.After(limit.after)
	}
	select {
	case err := <-returned:
		return err
	case <-overdue:
		s.conn.set.Readings.Raise(s.conn.fault(limit.fault)) // whoever waits for the call may not trip a latch
		if limit.cancel != nil {
			limit.cancel()
		}
		if err := s.awaitReturn(returned); !errors.Is(err, errHung) { // so that the run cannot end ahead of its last write
			s.conn.noteOvertaken(errors.Is(err, context.Canceled))
		}
		return limit.fault
	case <-ctx.Done():
		return s.awaitReturn(returned)
	}
}

// awaitReturn waits for a call that is over. Unless that gives up promptly, it may
// reach the device after its stop, whatever it returns.
func (s *session) awaitReturn(returned <-chan error) error {
	over := time.Now()
	select {
	case err := <-returned:
		if time.Since(over) > promptly {
			s.conn.doubt(stop.ErrPending)
		}
		return err
	case <-time.After(windDown):
		s.broken.Store(true)
		s.conn.doubt(stop.ErrPending) // it may have written before it hung
		go func() {
			<-returned //nolint:errcheck // whatever it says, it is too late
			s.conn.lateCall()
			s.conn.stopIfLeftInDoubt(time.Now().Add(stop.Patience + s.conn.boot()))
		}()
		return errHung
	}
}

// stop is one attempt by this driver. If it hangs, the next attempt has a new one.
func (s *session) stop(ctx context.Context) error {
	const beforeTheNext = stop.AttemptDeadline + 30*time.Millisecond
	hung := time.AfterFunc(beforeTheNext, func() { s.broken.Store(true) })
	endKeep, endLimit := s.conn.keep.beforeStop(), s.conn.onStopLimit.beforeStop()
	err := s.catch(func(d driver.Device) error { return d.Stop(ctx) })
	if err == nil {
		endKeep()
		endLimit()
	}
	if !hung.Stop() && s.ctx.Err() != nil { // its successor has the device
		s.conn.lateCall()
	}
	return err
}

// noteOvertaken follows a call that was under way at a stop, and so may have written after it.
// Only a built-in driver is taken at its word, since those are tested to keep it.
func (c *Connection) noteOvertaken(gaveWay bool) {
	if !gaveWay || !c.BuiltIn {
		c.doubt(stop.ErrPending)
	}
}

// lateCall is a fault, since another run may have the device by now.
func (c *Connection) lateCall() {
	c.raiseIfKept(errLateCall)
	c.doubt(stop.ErrPending)
	c.set.Readings.Raise(c.fault(errLateCall))
}

// stopIfLeftInDoubt follows a call that has ended late. Its run may be over by then, with nothing else to send the stop.
func (c *Connection) stopIfLeftInDoubt(retryUntil time.Time) {
	time.AfterFunc(windDown/5, func() { // a run goes first
		if doubt, _ := c.state.Get(); doubt == nil {
			return
		}
		c.set.Readings.Raise(c.fault(errLateCall)) // again, since a run that has begun meanwhile has cleared the fault
		if !stop.Confirmed(stop.Attempt(context.Background(), c.target())) && time.Now().Before(retryUntil) {
			c.stopIfLeftInDoubt(retryUntil)
		}
	})
}

// A readOnlyDevice is a device of a robot that is ReadOnly. Whoever holds it can only read.
type readOnlyDevice struct{ driver.Device }

var errReadOnly = errors.New("it was opened only to be read")

func (readOnlyDevice) Enable(context.Context) error                  { return errReadOnly }
func (readOnlyDevice) Do(context.Context, string, driver.Args) error { return errReadOnly }
func (readOnlyDevice) Stop(context.Context) error                    { return errReadOnly }

// Examine opens a device of a set that is ReadOnly, and returns what its driver's own checks find, if it has any.
func (c *Connection) Examine(ctx context.Context) ([]driver.Part, error) {
	s, err := c.session(ctx, anySession)
	if err != nil {
		return nil, err
	}
	found := make(chan []driver.Part, 1)
	if err := s.call(ctx, c.usualDeadline(), func(d driver.Device) error {
		if examiner, has := d.(readOnlyDevice).Device.(driver.Examiner); has {
			found <- examiner.Examine(ctx)
		}
		close(found)
		return nil
	}); err != nil {
		return nil, err
	}
	return <-found, nil
}
