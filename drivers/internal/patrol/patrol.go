// Package patrol is the Watch of a device that has to be looked at.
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
