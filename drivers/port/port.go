// Package port is the wire that every serial driver shares: a serial port, a TCP
// connection, or a program's input and output. All of its calls take a context, no byte
// leaves once that context is done, and a closed or unplugged port says which it is.
package port

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

var (
	// ErrGone means that the device went away, as when it is unplugged.
	ErrGone = errors.New("the port is gone")
	// ErrClosed means that this program closed the port.
	ErrClosed = errors.New("the port is closed")
)

// A Conn is a byte stream whose calls a deadline interrupts: a non-blocking
// os.File, or a wire in memory.
type Conn interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// A Port is an open wire. One Read and one Write run at a time; others
// wait, for as long as their context lasts.
type Port struct {
	path             string
	conn             Conn
	reading, writing *semaphore.Weighted
	readyAt          time.Time
	gone             atomic.Bool
}

// New wraps a connection that is open already. path names it in errors.
func New(path string, conn Conn) *Port {
	return &Port{path: path, conn: conn, reading: semaphore.NewWeighted(1), writing: semaphore.NewWeighted(1)}
}

// Path is the name that the port was opened by.
func (p *Port) Path() string { return p.path }

// Booting notes that the device was reset just now, and needs this long to
// start. It returns p, and must come before any other use of it.
func (p *Port) Booting(boot time.Duration) *Port {
	p.readyAt = time.Now().Add(boot)
	return p
}

// ReadyAt is when the device will have started. Until then its bootloader eats what is sent.
func (p *Port) ReadyAt() time.Time { return p.readyAt }

// Gone reports whether a Read or a Write has met ErrGone.
func (p *Port) Gone() bool { return p.gone.Load() }

// Read waits for at least one byte, or returns the context's error.
func (p *Port) Read(ctx context.Context, buffer []byte) (int, error) {
	return p.transfer(ctx, p.reading, p.conn.SetReadDeadline, p.conn.Read, buffer)
}

// Write sends all of data, or returns the context's error and how much was
// sent. The context is checked once the lock is held, so a write whose context
// was cancelled before another write began can never follow that write.
func (p *Port) Write(ctx context.Context, data []byte) (int, error) {
	return p.transfer(ctx, p.writing, p.conn.SetWriteDeadline, p.conn.Write, data)
}

func (p *Port) transfer(ctx context.Context, lock *semaphore.Weighted, setDeadline func(time.Time) error,
	move func([]byte) (int, error), data []byte,
) (int, error) {
	if lock.Acquire(ctx, 1) == nil {
		defer lock.Release(1)
	}
	if err := ctx.Err(); err != nil { // also if Acquire has failed
		return 0, err
	}
	interrupted := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		_ = setDeadline(time.Unix(1, 0)) // fails only on a closed port, which interrupts too
		close(interrupted)
	})
	n, err := move(data)
	if !keep() {
		<-interrupted
		_ = setDeadline(time.Time{})
	}
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, ctx.Err()
	case errors.Is(err, os.ErrClosed):
		return n, fmt.Errorf("%s: %w", p.path, ErrClosed)
	default:
		p.gone.Store(true)
		if s, is := p.conn.(socket); is {
			return n, fmt.Errorf("%s: %w %s", p.path, ErrGone, s.explain(err))
		}
		return n, fmt.Errorf("%s: %w (%v); check the USB cable", p.path, ErrGone, err) //nolint:errorlint // the cause is for people only
	}
}

// DiscardInput drops what has arrived and has not been read.
func (p *Port) DiscardInput() {
	if queue, ok := p.conn.(interface{ DiscardInput() }); ok {
		queue.DiscardInput()
	}
}

// DiscardOutput drops what has been written and has not left, so that a stop
// need not queue behind it. The device may be left with half a message.
func (p *Port) DiscardOutput() {
	if queue, ok := p.conn.(interface{ DiscardOutput() }); ok {
		queue.DiscardOutput()
	}
}

// Close interrupts any Read or Write, and makes later ones fail.
func (p *Port) Close() error { return p.conn.Close() }
