package campaign

import "time"

// A trigger says when a fault is injected: so long, or so many packets, after the
// model is asked for the nth time. With neither, it hits the answer itself.
type trigger struct {
	ask      int // 0 counts from the start of the run
	delay    time.Duration
	packets  int
	inMotion bool // only packets to a moving device count
	inject   func()
}

// advance starts the triggers that count from the latest ask.
func (e *episode) advance() {
	for _, c := range e.triggers {
		switch {
		case c.ask != e.asks || c.packets > 0:
		case c.delay > 0:
			e.after(c.delay, func() { e.fire(c) })
		default:
			e.fire(c)
		}
	}
}

// received counts a packet that has taken effect, and has not been answered yet.
func (e *episode) received(by device) {
	for _, c := range e.triggers {
		if c.packets > 0 && c.ask <= e.asks && (!c.inMotion || e.acting() && by.moving()) {
			if c.packets--; c.packets == 0 {
				c.ask = -1 // spent
				e.fire(c)
			}
		}
	}
}

func (e *episode) fire(c *trigger) {
	if !e.over {
		c.inject()
	}
}
