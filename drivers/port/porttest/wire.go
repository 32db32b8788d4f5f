// Package porttest is a serial cable in memory, which can be jammed and
// unplugged. It blocks only on a sync.Cond, so that a driver and its emulator can
// run over it in the virtual time of testing/synctest.
package porttest

import (
	"io"
	"os"
	"sync"
	"time"

	"s1edge/drivers/port"
)

// A Wire joins a host to a device.
type Wire struct {
	mu        sync.Mutex
	changed   sync.Cond
	toDevice  []byte
	toHost    []byte
	jammed    bool
	unplugged bool
}

// NewWire returns a cable that is plugged in.
func NewWire() *Wire {
	w := new(Wire)
	w.changed.L = &w.mu
	return w
}

// Port opens the host's end. As with a real port, it can be open twice.
func (w *Wire) Port(path string) *port.Port {
	return port.New(path, &end{wire: w, in: &w.toHost, out: &w.toDevice, host: true})
}

// Device returns the end that an emulator serves.
func (w *Wire) Device() io.ReadWriter { return &end{wire: w, in: &w.toDevice, out: &w.toHost} }

// Jam makes the host's writes hang, or lets them go on.
func (w *Wire) Jam(jammed bool) { w.change(func() { w.jammed = jammed }) }

// Unplug makes both ends fail, for good.
func (w *Wire) Unplug() { w.change(func() { w.unplugged = true }) }

func (w *Wire) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
	w.changed.Broadcast()
}

type end struct {
	wire                      *Wire
	in, out                   *[]byte
	host, closed              bool
	readExpired, writeExpired bool
}

// when runs move as soon as ready holds, unless the end fails first.
func (e *end) when(expired *bool, ready func() bool, move func() int) (int, error) {
	w := e.wire
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		switch {
		case e.closed:
			return 0, os.ErrClosed
		case w.unplugged:
			return 0, io.EOF
		case *expired:
			return 0, os.ErrDeadlineExceeded
		case ready():
			w.changed.Broadcast()
			return move(), nil
		}
		w.changed.Wait()
	}
}

func (e *end) Read(buffer []byte) (int, error) {
	return e.when(&e.readExpired, func() bool { return len(*e.in) > 0 }, func() int {
		n := copy(buffer, *e.in)
		*e.in = (*e.in)[n:]
		return n
	})
}

func (e *end) Write(data []byte) (int, error) {
	return e.when(&e.writeExpired, func() bool { return !e.host || !e.wire.jammed }, func() int {
		*e.out = append(*e.out, data...)
		return len(data)
	})
}

// A Port sets a deadline only to interrupt a call, so any deadline has passed.
func (e *end) SetReadDeadline(at time.Time) error {
	e.wire.change(func() { e.readExpired = !at.IsZero() })
	return nil
}

func (e *end) SetWriteDeadline(at time.Time) error {
	e.wire.change(func() { e.writeExpired = !at.IsZero() })
	return nil
}

func (e *end) DiscardInput() { e.wire.change(func() { *e.in = nil }) }

func (e *end) Close() error {
	e.wire.change(func() { e.closed = true })
	return nil
}
