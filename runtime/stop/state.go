package stop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
)

var (
	// ErrPending is the doubt about a device that may be acting, while no stop has failed on it.
	ErrPending = errors.New("it has not confirmed a stop yet")
	// ErrCalledOff is ErrPending for a device whose latest stop was cut short, so that it may have failed.
	ErrCalledOff = fmt.Errorf("%w, and the last was called off", ErrPending)
	// ErrUnchecked is why a device is offline while it has neither passed its checks nor failed them.
	ErrUnchecked = errors.New("it is not connected")
)

// A State is the one record of whether a device is known to be stopped. Taking a
// latch's permit puts that in doubt, and only a stop that is confirmed ends the
// doubt. The zero State has none, and a nil one records nothing.
type State struct {
	mu    sync.Mutex
	doubt error
	counts
	tried   int // doubts, as the latest attempt began
	offline error
	changed func()
}

// counts keep an attempt from undoing a doubt that came after it began, or, if it is called off, a confirmation.
type counts struct{ doubts, confirmations int }

// Get returns why the device is not known to be stopped, and why it is not connected.
func (s *State) Get() (doubt, offline error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.doubt, s.offline
}

// Doubt says that the device may be acting, whatever it has confirmed before.
func (s *State) Doubt(why error) { s.change(func() { s.addDoubt(why) }) }

// markDoubt is Doubt for a caller that may hold the lock which changed takes. The next attempt tells of it.
func (s *State) markDoubt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addDoubt(ErrPending)
}

// addDoubt does not let ErrPending hide a stop that has failed.
func (s *State) addDoubt(why error) {
	if s.doubts++; s.doubt == nil || !errors.Is(why, ErrPending) {
		s.doubt = why
	}
}

// SetOffline says why the device is not connected, or with nil that it is.
func (s *State) SetOffline(why error) { s.change(func() { s.offline = why }) }

// Notify has changed called after each change. It must not block.
func (s *State) Notify(changed func()) { s.change(func() { s.changed = changed }) }

// permit looks at the permit under the lock that recordAttempt takes. A permit is revoked
// before its stop is sent, so this cannot undo that stop's confirmation.
func (s *State) permit(permit context.Context) {
	s.change(func() {
		if permit.Err() == nil {
			s.doubt = nil
			s.addDoubt(ErrPending)
		}
	})
}

func (s *State) beginAttempt() counts {
	if s == nil {
		return counts{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tried = s.doubts
	return s.counts
}

// untried reports whether a doubt has come since the latest attempt began.
func (s *State) untried() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.doubts != s.tried
}

// recordAttempt records an attempt that began at these counts, and returns what it is worth.
func (s *State) recordAttempt(attempt error, began counts) error {
	s.change(func() {
		switch {
		case !Confirmed(attempt):
			s.doubt = attempt
		case s.doubts != began.doubts:
			s.doubt, attempt = cmp.Or(s.doubt, ErrPending), ErrPending // the later doubt may be a failure
		default:
			s.doubt = nil
			s.confirmations++
		}
	})
	return attempt
}

// recordCalledOff leaves a doubt that is no failure, and hides none.
func (s *State) recordCalledOff(attempt error, began counts) {
	s.change(func() {
		mayHaveFailed := s.doubt == nil && s.confirmations == began.confirmations && !Confirmed(attempt)
		if mayHaveFailed || errors.Is(s.doubt, ErrPending) {
			s.doubt = ErrCalledOff
		}
	})
}

func (s *State) change(apply func()) {
	if s == nil {
		return
	}
	s.mu.Lock()
	before := fmt.Sprint(s.doubt, s.offline)
	apply()
	changed, same := s.changed, before == fmt.Sprint(s.doubt, s.offline)
	s.mu.Unlock()
	if changed != nil && !same {
		changed()
	}
}
