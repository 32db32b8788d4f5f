package grblsim

import (
	"fmt"
	"io"
	"time"

	"s1edge/drivers/internal/emulation"
)

const (
	bootTime     = 50 * time.Millisecond // with no bootloader
	outputPeriod = 5 * time.Millisecond  // while something is under way
	bufferSize   = 128                   // what does not fit is dropped without a word
	logSize      = 1000
)

// Serve obeys what comes until the wire fails, and returns that failure.
func (m *Machine) Serve(wire io.ReadWriter) error {
	m.plugIn()
	return emulation.Serve(wire, m.wake, func(data []byte) {
		if inputs, observer := m.receive(data); observer != nil {
			for _, input := range inputs {
				observer(input)
			}
		}
	}, m.due)
}

// plugIn starts the machine the first time. Later, what it said to nobody is lost.
func (m *Machine) plugIn() {
	defer m.lock()()
	if m.output = nil; !m.powered {
		m.powerUp(bootTime)
	}
}

// receive acts on real-time bytes at once, so they overtake a line in the same write.
func (m *Machine) receive(data []byte) (inputs []Input, observer func(Input)) {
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

// due returns what is to be sent now, and when there may be more, if ever.
func (m *Machine) due() (data []byte, next time.Time) {
	defer m.lock()()
	if data, m.output = m.output, nil; m.active() {
		next = time.Now().Add(outputPeriod)
	}
	return data, next
}
