package httpmodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts  = 4
	firstBackoff = 50 * time.Millisecond // doubles at each retry
	// retrySlack is the time that a retry must have to spare, if it takes as long
	// as the attempt before it. One that the deadline cut off would turn a clear
	// error into a time-out.
	retrySlack = 50 * time.Millisecond
)

func (c *Client) sendWithRetries(ctx context.Context, body []byte) (response, error) {
	var lastCause error
	for attempt := 1; ; attempt++ {
		started := time.Now()
		received, failed := c.send(ctx, body)
		switch {
		case failed == nil:
			return received, nil
		case ctx.Err() != nil:
			return response{}, unanswered(ctx, lastCause)
		}

		lastCause = failed.cause
		wait := cmp.Or(failed.retryAfter, firstBackoff<<(attempt-1))
		if !failed.transient || attempt == maxAttempts || !fits(ctx, wait+time.Since(started)+retrySlack) {
			return response{}, gaveUp(failed, attempt)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return response{}, unanswered(ctx, lastCause)
		}
	}
}

func fits(ctx context.Context, needed time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return !limited || needed <= time.Until(deadline)
}

func gaveUp(last *failure, attempts int) error {
	err := last.cause
	if last.retryAfter > 0 {
		err = fmt.Errorf("%w (the server asks for a wait of %s)", err, last.retryAfter.Round(time.Millisecond))
	}
	if attempts > 1 {
		err = fmt.Errorf("after %d attempts: %w", attempts, err)
	}
	return err
}

// unanswered is the error for a context that ended first.
func unanswered(ctx context.Context, lastCause error) error {
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ctx.Err()
	case lastCause != nil:
		return fmt.Errorf("no answer in time (%w); the attempt before it failed: %w", ctx.Err(), lastCause)
	default:
		return fmt.Errorf("no answer in time (%w); check the network and the server, or raise model.deadline or --deadline", ctx.Err())
	}
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	if wait, given := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); given {
		return wait
	}
	if wait, given := parseWait(header.Get("Retry-After"), time.Second); given {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), longestWait)
	}
	return 0
}

// longestWait keeps an absurd header from overflowing a Duration.
const longestWait = 24 * time.Hour

func parseWait(text string, unit time.Duration) (wait time.Duration, given bool) {
	count, err := strconv.ParseFloat(text, 64)
	if err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(longestWait))), true
	}
	return 0, false
}
