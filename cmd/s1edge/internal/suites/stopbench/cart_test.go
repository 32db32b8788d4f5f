package stopbench

import (
	"sync"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
)

var cartKind = robotKind{
	example: "cart", device: "base", overlap: 2,
	edits: []rig.Edit{{Old: "lasts: 3s", New: "lasts: 1m"}, {Old: "start: 200,", New: "start: 20000,"}},
	watch: func(emulator driver.Emulator) observedDevice { return cart{emulator.(*serialsim.Board)} },
}

type cart struct{ *serialsim.Board }

func (c cart) progress() (heard, cruising <-chan struct{}) {
	driving := make(chan struct{})
	drives := sync.OnceFunc(func() { close(driving) })
	c.Observe(func(line serialsim.Line) {
		if line.Kind == serialsim.Operation {
			drives()
		}
	})
	return driving, driving
}

func (c cart) tripInterlock(sending func()) {
	polls := 0
	c.Observe(func(line serialsim.Line) {
		if line.Text != "BUMPER?" {
			return
		}
		// The reply to this poll is made already, so the next carries the change.
		if polls++; polls == 1 {
			c.SetReading("bumper", driver.Number(1))
		} else if polls == 2 {
			sending()
		}
	})
}

func (c cart) stopAfter(trigger time.Time) (stop, bool) {
	driving := false
	for _, line := range c.Lines() {
		driving = driving || line.Kind == serialsim.Operation
		if driving && line.Kind == serialsim.Stop {
			return stop{at: line.At, command: []byte(line.Text + "\n")}, line.At.After(trigger)
		}
	}
	return stop{}, false
}

func (c cart) arrival(command []byte) <-chan time.Time {
	arrived := make(chan time.Time, 1)
	c.Observe(func(line serialsim.Line) {
		if line.Text+"\n" == string(command) {
			arrived <- line.At
		}
	})
	return arrived
}

func (cart) angles() map[string]float64 { return nil }
