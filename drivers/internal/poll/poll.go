// Package poll has the waits between one reading of a device and the next.
package poll

import (
	"context"
	"errors"
	"time"

	"s1edge/drivers/port"
)

// Every calls read once a period, until it fails or ctx is done.
func Every(ctx context.Context, period time.Duration, read func(context.Context) error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if err := read(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// PortLost reports whether an error means that there is no use in polling again.
func PortLost(err error) bool { return errors.Is(err, port.ErrGone) || errors.Is(err, port.ErrClosed) }

// Sleep waits for so long, unless ctx is done first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
