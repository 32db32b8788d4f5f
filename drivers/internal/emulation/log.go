package emulation

import (
	"context"
	"slices"
	"sync"
)

// logSize is how many entries a Log remembers at least: minutes of polling.
const logSize = 20_000

// A Log is what an emulator has received, and who observes that. Its zero value is ready for use.
type Log[T any] struct {
	mu        sync.Mutex
	entries   []T
	observers []*func(T)
}

// Add logs an entry. It returns the call that tells the observers, for when the emulator's own lock is free.
func (l *Log[T]) Add(entry T) (notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.entries) == 2*logSize {
		l.entries = slices.Delete(l.entries, 0, logSize)
	}
	l.entries = append(l.entries, entry)
	observers := slices.Clone(l.observers)
	return func() {
		for _, see := range observers {
			(*see)(entry)
		}
	}
}

// Entries returns the entries, oldest first.
func (l *Log[T]) Entries() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries)
}

// Observe has see called with every entry from now until stop is called.
func (l *Log[T]) Observe(see func(T)) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.observers = append(l.observers, &see)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.observers = slices.DeleteFunc(l.observers, func(other *func(T)) bool { return other == &see })
	}
}

// Await returns the next thing observed that match accepts, or the context's error.
func Await[T any](ctx context.Context, observe func(func(T)) (stop func()), match func(T) bool) (entry T, err error) {
	found, once := make(chan T, 1), new(sync.Once)
	defer observe(func(seen T) {
		if match(seen) {
			once.Do(func() { found <- seen })
		}
	})()
	select {
	case entry = <-found:
		return entry, nil
	case <-ctx.Done():
		return entry, ctx.Err()
	}
}
