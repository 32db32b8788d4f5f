package stop

import (
	"context"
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
// monitorPeriod until ctx is done, and trips the latch when one fails. It
// depends on nothing that the loop does, so it watches through motion and
// through the wait for the model alike.
func Monitor(ctx context.Context, latch *Latch, interlocks Interlocks) {
	check := func() {
		if err := ending.Catch(interlocks.Check); err != nil {
			latch.Trip(ending.Of(err, ending.Interlock))
		}
	}
	// Checking in line, and not on a wake-up, means that a reading which is
	// bad only for an instant is still seen.
	interlocks.Notify(check)
	check()
	go func() {
		ticker := time.NewTicker(monitorPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				check()
			case <-ctx.Done():
				return
			}
		}
	}()
}
