package stop

import (
	"time"

	"s1edge/runtime/ending"
)

// monitorPeriod bounds how late a reading is found to have gone stale. New
// readings do not wait for it.
const monitorPeriod = 20 * time.Millisecond

// Interlocks are the conditions that must hold all through a run.
type Interlocks interface {
	// Check returns why the robot must stop, or nil. It does no I/O.
	Check() error
	// Notify has changed called after every new reading or fault, on the
	// goroutine that brought it, in place of any function given before.
	Notify(changed func())
}

// Monitor checks the interlocks at once, then at every new reading and every
// monitorPeriod, and trips the latch when one fails. It depends on nothing that
// the loop does, so it watches through motion and through the wait for the
// model alike. It also trips it for a device that is in doubt during a hold. It
// goes on until end is called.
//
// Each periodic check is followed by beat, so that a watchdog vouches for the
// watching itself and not just for the process. An error from beat trips the
// latch too. interlocks and beat may be nil.
func Monitor(latch *Latch, interlocks Interlocks, beat func() error) (end func()) {
	require := func(check func() error) {
		if err := ending.Catch(check); err != nil {
			latch.Trip(ending.Of(err, ending.Interlock))
		}
	}
	poll := func() {
		if interlocks != nil {
			require(interlocks.Check)
		}
		require(latch.checkHold)
		if beat != nil {
			require(beat)
		}
	}
	if interlocks != nil {
		// Checking in line, and not on a wake-up, means that a reading which is
		// bad only for an instant is still seen.
		interlocks.Notify(func() { require(interlocks.Check) })
	}
	poll()
	ended := make(chan struct{})
	go func() {
		ticker := time.NewTicker(monitorPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				poll()
			case <-ended:
				return
			}
		}
	}()
	return func() {
		if ended <- struct{}{}; interlocks != nil { // unbuffered, so that no beat comes after it
			interlocks.Notify(func() {})
		}
	}
}
