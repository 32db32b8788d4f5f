// Package lines reads lines of text from a device's port.
package lines

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/drivers/port"
)

// MaxLength is the longest line that is understood, in bytes.
const MaxLength = 1024

// A Line is what came between two line endings. It is never empty.
type Line struct {
	Text     string
	Overlong bool // Text is only its start
}

// A Splitter cuts a byte stream into lines that end in LF, CR or both, in
// bounded memory. Its zero value is ready for use.
type Splitter struct {
	partial  []byte
	overlong bool
}

// Split returns the lines that data completes.
func (s *Splitter) Split(data []byte) []Line {
	var lines []Line
	for _, b := range data {
		switch {
		case b == '\n' || b == '\r':
			if len(s.partial) > 0 {
				lines = append(lines, Line{string(s.partial), s.overlong})
			}
			s.partial, s.overlong = s.partial[:0], false
		case len(s.partial) < MaxLength:
			s.partial = append(s.partial, b)
		default:
			s.overlong = true
		}
	}
	return lines
}

// A Listener lets several calls wait for a device at once, with no goroutine of
// its own: one of them reads the port, and wakes the others when something comes.
// Its mutex also guards the driver's state, and is never held while waiting.
type Listener struct {
	port   *port.Port
	handle func(Line)

	reading *semaphore.Weighted
	buffer  [512]byte // guarded by reading

	mu       sync.Mutex
	splitter Splitter
	changed  context.Context // cancelled and replaced by Wake
	wake     context.CancelFunc
}

// NewListener returns a listener that calls handle with each line, under the mutex.
func NewListener(from *port.Port, handle func(Line)) *Listener {
	l := &Listener{port: from, handle: handle, reading: semaphore.NewWeighted(1)}
	l.changed, l.wake = context.WithCancel(context.Background())
	return l
}

// Locked runs work under the mutex, and lets go of it even if the host panics.
func (l *Listener) Locked(work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	work()
}

// Check is Locked for a call that may then Listen. changed is done once what
// look saw may be out of date, so that no line in between is missed.
func (l *Listener) Check(look func()) (changed context.Context) {
	l.Locked(func() { look(); changed = l.changed })
	return changed
}

// Listen returns when something has been read, by this call or another, or at
// the deadline, or when ctx is done. It fails only if the port does.
func (l *Listener) Listen(ctx, changed context.Context, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	waiting, stopWaiting := context.WithCancel(ctx)
	defer context.AfterFunc(changed, stopWaiting)()
	if l.reading.Acquire(waiting, 1) != nil {
		return nil
	}
	defer l.reading.Release(1)
	if changed.Err() != nil {
		return nil
	}
	n, err := l.port.Read(ctx, l.buffer[:])
	if n > 0 {
		l.Locked(func() {
			defer l.Wake()
			for _, line := range l.splitter.Split(l.buffer[:n]) {
				l.handle(line)
			}
		})
	}
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// Wake has the calls that wait for the reader look again. It runs under the mutex.
func (l *Listener) Wake() {
	l.wake()
	l.changed, l.wake = context.WithCancel(context.Background())
}

// Discard drops what the device has sent so far, half a line included. It runs under the mutex.
func (l *Listener) Discard() {
	l.port.DiscardInput()
	l.splitter = Splitter{}
}
