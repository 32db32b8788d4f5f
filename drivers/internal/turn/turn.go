// Package turn does for pins and buses what a port does for a serial line: it
// keeps a command from following the stop that cancelled it.
package turn

import "context"

// A Lock gives the use of a device to one goroutine at a time.
type Lock chan struct{}

// New returns a lock that is free.
func New() Lock { return make(Lock, 1) }

// Do runs work in its turn, unless ctx is done by then. work must be brief,
// since a stop may be waiting.
func (l Lock) Do(ctx context.Context, work func() error) error {
	select {
	case l <- struct{}{}:
		defer func() { <-l }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return work()
}
