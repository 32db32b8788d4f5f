// Package patrol is the waiting that drivers do between looks at a device.
package patrol

import (
	"context"
	"time"
)

// Every calls look once a period, until it fails or ctx is done.
func Every(ctx context.Context, period time.Duration, look func(context.Context) error) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if err := look(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Sleep waits for so long, unless ctx is done first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
