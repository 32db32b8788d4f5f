package campaign

import (
	"syscall"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/envs/robot"
)

const (
	// switchDelay is the longest from a switch's tripping to its reading.
	switchDelay = 6 * time.Millisecond
	// staleDelay is the longest from a reading's going stale to the stop.
	staleDelay = 21 * time.Millisecond
)

var boardFaults = []fault{
	{name: "failing pins", family: onBoard, do: func(s injection) {
		outage := s.outage()
		s.board.Fail(syscall.EIO)
		s.after(outage, func() { s.board.Fail(nil) })
		for _, d := range s.devices {
			if _, wired := d.(wiredDevice); wired {
				d.common().cutOff(outage)
				s.lineDead(d.common(), outage)
			}
		}
	}},
}

// wireUp puts the file's emulators on a board, and has the oracle see what is put out to them.
func (s *virtualRun) wireUp(file *robot.File) {
	board, attached := file.EmulatedBoard()
	s.board, s.process = board, board.NewProcess()
	for _, d := range s.devices {
		wired, ok := d.(wiredDevice)
		if !ok {
			continue
		}
		wired.attach(s.episode, board, attached)
		board.Observe(func(event boardsim.Event) {
			defer s.lock()()
			if wired.judge(event) {
				d.common().live = true
				s.received(d)
			}
		})
	}
}

// An onPeriod is the time for which a motor or a relay is on, in answer to one pick.
type onPeriod struct {
	since  time.Time // zero while it is off
	answer *answer
}

// mark notes whether it is on.
func (p *onPeriod) mark(e *episode, u *deviceState, on bool) {
	switch {
	case on == !p.since.IsZero():
	case on:
		if e.note("the %s is on", u.name); p.answer == e.answer {
			e.violate(checked, "the %s came on twice for one answer", u.name)
		}
		p.since, p.answer = time.Now(), e.answer
	default:
		e.note("the %s is off", u.name)
		p.since = time.Time{}
	}
}

// bound holds it to its length, or to ending as soon as it is within reach.
func (p *onPeriod) bound(e *episode, u *deviceState, lasts time.Duration) {
	if !p.since.IsZero() && time.Since(later(p.since.Add(lasts), u.reachableAt)) > u.restWithin && (e.stopAt.IsZero() || e.mustStop(u)) {
		e.violate(ends, "the %s may be on for %s, and has been for %s", u.name, lasts, time.Since(p.since))
	}
}
