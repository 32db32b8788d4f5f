package campaign

import (
	"errors"
	"io"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
)

// longestLag is the most that a sound cable adds to a reply.
const longestLag = time.Millisecond

// A cable joins the runtime to one emulator.
type cable struct {
	stage     *stage
	emulator  driver.Emulator
	wire      *porttest.Wire
	unplugged bool
	ports     []*port.Port  // that the runtime has opened
	lag       time.Duration // of each reply, so that a fault can fall inside an exchange
	late      time.Duration // of the next reply only
}

func newCable(s *stage, emulator driver.Emulator, d dice) *cable {
	c := &cable{stage: s, emulator: emulator, lag: d.span(longestLag/10, longestLag)}
	c.plugIn()
	return c
}

func (c *cable) plugIn() {
	c.wire, c.unplugged = porttest.NewWire(), false
	go c.emulator.Serve(laggingEnd{c.wire.Device(), c}) //nolint:errcheck // it ends when the wire is unplugged
}

type laggingEnd struct {
	io.ReadWriter
	cable *cable
}

func (l laggingEnd) Write(reply []byte) (int, error) {
	unlock := l.cable.stage.lock()
	delay := l.cable.lag + l.cable.late
	l.cable.late = 0
	unlock()
	l.cable.stage.wait(delay)
	return l.ReadWriter.Write(reply)
}

func (c *cable) open(path string) (*port.Port, error) {
	if c.unplugged {
		return nil, errors.New(path + " does not exist")
	}
	return c.wire.Port(path), nil
}

// dial is the runtime's robot.Dial.
func (s *stage) dial(device string, address port.Address) (*port.Port, error) {
	defer s.lock()()
	if s.takeover != nil {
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

func (s strike) cable() *cable { return s.cables[s.device.common().name] }

func (s strike) unplug(outage time.Duration) {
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
