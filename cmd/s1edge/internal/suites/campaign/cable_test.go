package campaign

import (
	"errors"
	"io"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
)

// longestLag is the most that a sound cable adds to a reply.
const longestLag = time.Millisecond

// A cable joins the runtime to one emulator.
type cable struct {
	run       *virtualRun
	emulator  driver.Emulator
	wire      *porttest.Wire
	unplugged bool
	ports     []*port.Port  // that the runtime has opened
	lag       time.Duration // of each reply, so that a fault can fall inside an exchange
	late      time.Duration // of the next reply only
}

func newCable(s *virtualRun, emulator driver.Emulator, d random) *cable {
	c := &cable{run: s, emulator: emulator, lag: d.span(longestLag/10, longestLag)}
	c.plugIn()
	return c
}

func (c *cable) plugIn() {
	c.wire, c.unplugged = porttest.NewWire(), false
	const room = 1000 // more than a device says while one reply is late
	end := laggingEnd{c.wire.Device(), c, make(chan reply, room)}
	go end.deliver()
	go func() {
		defer close(end.underWay)
		_ = c.emulator.Serve(end) // it ends when the wire is unplugged
	}()
}

// A laggingEnd delays replies, in order, without making the device deaf meanwhile.
type laggingEnd struct {
	io.ReadWriter
	cable    *cable
	underWay chan reply
}

type reply struct {
	data    []byte
	arrives time.Time
}

func (l laggingEnd) Write(data []byte) (int, error) {
	unlock := l.cable.run.lock()
	delay := l.cable.lag + l.cable.late
	l.cable.late = 0
	unlock()
	l.underWay <- reply{slices.Clone(data), time.Now().Add(delay)}
	return len(data), nil
}

func (l laggingEnd) deliver() {
	for r := range l.underWay {
		l.cable.run.wait(max(time.Until(r.arrives), 0))
		_, _ = l.ReadWriter.Write(r.data) // an unplug loses it
	}
}

func (c *cable) open(path string) (*port.Port, error) {
	if c.unplugged {
		return nil, errors.New(path + " does not exist")
	}
	return c.wire.Port(path), nil
}

// dialUnless is a runtime's robot.Dial, while it is not dead.
func (s *virtualRun) dialUnless(dead *bool, device string, address port.Address) (*port.Port, error) {
	defer s.lock()()
	if *dead {
		return nil, errors.New("the runtime is dead")
	}
	c := s.cables[device]
	opened, err := c.open(address.Path)
	if err != nil {
		return nil, err
	}
	c.ports = append(c.ports, opened)
	return opened.Booting(address.Boot), nil
}

func (s injection) cable() *cable { return s.cables[s.device.common().name] }

func (s injection) unplug(outage time.Duration) {
	c, u := s.cable(), s.device.common()
	// An instant later, so that what the host has written already arrives: a
	// board with no reply to its stop could not tell of one lost on the way.
	s.after(1, func() {
		if c.unplugged {
			return
		}
		c.wire.Unplug()
		c.unplugged = true
		u.cutOff(outage)
		s.dueOnceSensed(u, 0)
		s.after(outage, func() {
			if !s.over {
				s.note("the %s is plugged in again", u.name)
				s.counts[pluggedInAgain]++
				u.replugged = true
				c.plugIn()
			}
		})
	})
}
