package emulation

import (
	"io"
	"sync"
	"time"
)

// A Wakeup tells Serve that there may be output. It has a buffer of one.
type Wakeup chan struct{}

// Send never waits.
func (w Wakeup) Send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Serve gives receive what comes until the wire fails, and returns that failure. Meanwhile
// it writes what output returns, and asks again at next, if that is set, or when woken.
func Serve(wire io.ReadWriter, wake Wakeup, receive func([]byte), output func() (data []byte, next time.Time)) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	done := make(chan struct{})
	defer close(done)
	writer.Go(func() { transmit(wire, wake, done, output) })
	for buffer := make([]byte, 4096); ; {
		n, err := wire.Read(buffer)
		if err != nil {
			return err
		}
		receive(buffer[:n])
	}
}

func transmit(wire io.Writer, wake Wakeup, done <-chan struct{}, output func() ([]byte, time.Time)) {
	for {
		data, next := output()
		if len(data) > 0 {
			if _, err := wire.Write(data); err != nil {
				return // Serve's Read meets the same failure
			}
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-wake:
		case <-done:
			return
		}
	}
}
