package gpio

import (
	"context"
	"fmt"
	"time"
)

// poll calls look until it fails or ctx is done.
func poll(ctx context.Context, period time.Duration, look func(context.Context) error) error {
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

func unreachable(attempt string, err error) error {
	return fmt.Errorf("cannot %s: %w", attempt, err)
}
