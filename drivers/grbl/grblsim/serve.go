package grblsim

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	bootTime    = 50 * time.Millisecond // with no bootloader
	speakPeriod = 5 * time.Millisecond  // while something is under way
	bufferSize  = 128                   // what does not fit is dropped without a word
	logSize     = 1000
)

// Serve obeys what comes until the wire fails, and returns that failure.
func (m *Machine) Serve(wire io.ReadWriter) error {
	m.plugIn()
	var speaker sync.WaitGroup
	defer speaker.Wait()
	done := make(chan struct{})
	defer close(done)
	speaker.Go(func() { m.speak(wire, done) })

	buffer := make([]byte, 4096)
	for {
		n, err := wire.Read(buffer)
		if err != nil {
			return err
		}
		inputs, observer := m.take(buffer[:n])
		for _, input := range inputs {
			if observer != nil {
				observer(input)
			}
		}
	}
}

// plugIn starts the machine the first time. Later, what it said to nobody is lost.
func (m *Machine) plugIn() {
	defer m.lock()()
	if m.output = nil; !m.powered {
		m.powerUp(bootTime)
	}
}

// take acts on real-time bytes at once, so they overtake a line in the same write.
func (m *Machine) take(data []byte) (inputs []Input, observer func(Input)) {
	defer m.change()()
	for _, b := range data {
		if isRealtime(b) {
			inputs = append(inputs, Input{time.Now(), string([]byte{b})})
			m.realtime(b)
			continue
		}
		if b == '\n' || b == '\r' {
			inputs, m.arriving = append(inputs, Input{time.Now(), string(m.arriving)}), nil
		} else if len(m.arriving) < bufferSize {
			m.arriving = append(m.arriving, b)
		}
		if len(m.received) < bufferSize {
			m.received = append(m.received, b)
			m.readLine()
		}
	}
	m.work()
	for _, input := range inputs {
		if input.Text != string(statusQuery) {
			m.log = append(m.log[max(0, len(m.log)-logSize+1):], input)
		}
	}
	return inputs, m.observer
}

func (m *Machine) say(format string, args ...any) {
	const most = 1 << 16 // with nobody to read it
	if !m.silent && len(m.output) < most {
		m.output = fmt.Appendf(m.output, format+"\r\n", args...)
	}
}

func (m *Machine) speak(wire io.Writer, done <-chan struct{}) {
	for {
		unlock := m.lock()
		data, active := m.output, m.active()
		m.output = nil
		unlock()
		if len(data) > 0 {
			if _, err := wire.Write(data); err != nil {
				return // Serve's Read meets the same failure
			}
		}
		var again <-chan time.Time
		if active {
			again = time.After(speakPeriod)
		}
		select {
		case <-again:
		case <-m.wake:
		case <-done:
			return
		}
	}
}
