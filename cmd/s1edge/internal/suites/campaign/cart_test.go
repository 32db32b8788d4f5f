package campaign

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/serial"
	"s1edge/drivers/serial/serialsim"
)

const docked = 20 // cm

var cartFamily = family{name: "cart", driver: serial.Driver(), draw: drawCart, faults: []fault{
	familyFault("cart", "bumper", func(s injection, c *cart) {
		c.sim.SetReading("bumper", driver.Number(1))
		s.dueOnceSensed(&c.deviceState, 0)
	}),
	familyFault("cart", "board reboot", func(s injection, c *cart) {
		takes, connected := s.span(time.Millisecond, 600*time.Millisecond), s.begun
		c.sim.Reboot(takes)
		c.unpowered = true
		c.noteLineFault()
		s.after(takes+2*longestLag, func() {
			if connected && c.lineFaultCount == 1 && c.reachableAt.IsZero() { // so its banner has been heard
				s.beginStop("the board has said that it restarted")
			}
		})
	}),
	familyFault("cart", "dropped board reply", func(_ injection, c *cart) { c.noteLineFault(); c.sim.DropNextReply() }),
	familyFault("cart", "line noise", func(s injection, c *cart) {
		c.noteLineFault()
		c.sim.Noise([]byte(oneOf(s.random, "\xff\xfe", "RAN", "\x00\r\n", "ERR 7\r\n")))
	}),
}}

// A cart drives to its dock.
type cart struct {
	deviceState
	distance              int
	speeds                [2]string
	lasts, every, timeout time.Duration
	boot                  time.Duration
	stopReply, bumperPoll string // keys that the file may leave out
	lineEnding            string
	lamp                  bool // on_stop lights it

	*episode
	sim             *serialsim.Board
	conditionBroken bool
	droveAt, stopIn time.Time // when it last got each line
	operatedFor     *answer
}

func drawCart(d random, realTime bool) device {
	c := &cart{
		distance: d.between(40, 90), speeds: [2]string{strconv.Itoa(d.between(30, 50)), strconv.Itoa(d.between(60, 100))},
		lasts: d.millis(200, 900), every: d.millis(20, 60), timeout: d.millis(300, 600), boot: oneOf(d, 0, 0, d.millis(50, 200)),
		stopReply: ", expect: ^STOPPED", lineEnding: oneOf(d, "lf", "crlf", "cr"), lamp: d.chance(0.5),
	}
	if realTime { // only a stop can end this drive
		c.distance, c.lasts, c.timeout = 1e6, 10*time.Minute, 20*time.Second
	} else if d.chance(0.2) {
		c.stopReply = ""
	}
	if d.chance(0.7) {
		c.bumperPoll = fmt.Sprintf(`send: "BUMPER?", every: %s, `, c.every)
	}
	c.deviceState = deviceState{name: "cart", senseDelay: c.every + 3*longestLag, faultTimeout: c.timeout + c.every + 50*time.Millisecond, restWithin: time.Millisecond, minActions: 1}
	return c
}

func (c *cart) parts(driverName string) parts {
	polled := fmt.Sprintf("every: %s, max_age: %s", c.every, c.timeout)
	boot := ""
	if c.boot > 0 {
		boot = fmt.Sprintf("boot: %s, ", c.boot)
	}
	p := parts{
		"devices": {
			fmt.Sprintf("cart: {driver: %s, port: /nonexistent/cart, %stimeout: %s, line_ending: %s, banner: ^READY, error: ^ERR, stop: {send: STOP%s},",
				driverName, boot, c.timeout, c.lineEnding, c.stopReply),
			fmt.Sprintf(`  operations: {drive: {args: {speed: {min: 0, max: 100}}, send: "DRIVE ${speed}", expect: ^OK, lasts: %s},`, c.lasts),
			`    beep: {effect: switches, send: BEEP, expect: ^OK}, lamp: {effect: switches, send: LAMP, expect: ^OK}},`,
			fmt.Sprintf(`  readings: {range: {send: "RANGE?", match: '^RANGE (\d+)', %s}, door: {send: "DOOR?", match: '^DOOR (\d)', %[1]s},`, polled),
			fmt.Sprintf(`    bumper: {%smatch: '^BUMPER (\d)', max_age: %s}}}`, c.bumperPoll, c.timeout),
		},
		"facts":      {fmt.Sprintf("docked: cart.range < %d", docked)},
		"interlocks": {"clear: cart.bumper == 0"},
		"actions": {
			fmt.Sprintf(`drive: {when: cart.door == 0, repeats: 20, params: {speed: {choices: [%s, %s]}}, do: [{cart.drive: {speed: "${speed}"}, until: docked}]}`,
				c.speeds[0], c.speeds[1]),
			"beep: {do: [cart.beep]}",
		},
		"sim": {fmt.Sprintf("cart: {readings: {range: {start: %d, min: 0}, door: 0, bumper: 0}, operations: {drive: {rates: {range: {per_second: -1.5, times: speed}}}}}",
			c.distance)},
		"done": {"docked"},
	}
	if c.lamp {
		p["on_stop"] = []string{"- cart.lamp"}
	}
	return p
}

func (c *cart) job() (pick, bool) {
	return pick{"drive", c.speeds[c.asks%2]}, c.sim.Reading("range").Number >= docked-0.5 // it reports whole centimetres
}

func (c *cart) tier(action string) string {
	return map[string]string{"drive": "destructive", "beep": "write"}[action]
}

func (c *cart) permits(p pick) bool { return !c.conditionBroken || p.action == "beep" }
func (c *cart) breakCondition()     { c.conditionBroken = true; c.sim.SetReading("door", driver.Number(1)) }
func (c *cart) silence(silent bool) { c.sim.Silence(silent) }
func (c *cart) moving() bool        { return c.sim.Moving() }

func (c *cart) watch(e *episode, emulator driver.Emulator) {
	c.episode, c.sim = e, emulator.(*serialsim.Board)
	c.sim.Observe(func(line serialsim.Line) {
		defer e.lock()()
		c.judge(line)
		e.received(c)
	})
}

func (c *cart) judge(line serialsim.Line) {
	if line.Kind != serialsim.Poll {
		c.note("the cart got %q", line.Text)
	}
	if c.replugged && (line.Kind == serialsim.Poll || line.Kind == serialsim.Operation) {
		c.violate(replug, "the cart was sent %q", line.Text)
	}
	switch {
	case line.Kind == serialsim.Stop:
		c.live, c.stopIn = true, line.At
	case line.Operation == "lamp":
		if c.stopAt.IsZero() && !c.realTime {
			c.violate(checked, "on_stop ran with no stop")
		}
	case line.Kind == serialsim.Operation:
		c.live = true
		c.actuated(c, line.Text)
		sent := pick{action: line.Operation}
		if line.Operation == "drive" {
			c.droveAt, sent.value = line.At, line.Args["speed"].String()
		}
		if c.answer != nil && (c.answer.pick != sent || c.answer == c.operatedFor) {
			c.violate(checked, "the cart was sent %q, and the model chose one %v", line.Text, c.answer.pick)
		}
		c.operatedFor = c.answer
	}
}

func (c *cart) inspect() {
	overdue := c.moving() && time.Since(later(c.droveAt.Add(c.lasts), c.reachableAt)) > c.restWithin && (c.stopAt.IsZero() || c.mustStop(&c.deviceState))
	justBegun := func(line serialsim.Line) bool { return line.Operation == "drive" && line.At.Equal(time.Now()) } // so not judged yet
	if overdue && !slices.ContainsFunc(c.sim.Lines(), justBegun) {
		c.violate(ends, "a drive that lasts %s has run for %s", c.lasts, time.Since(c.droveAt))
	}
}

func (c *cart) conclude() {
	// A board that is starting eats its stop, and is at rest anyway.
	if c.mustStop(&c.deviceState) && !c.unpowered && c.stopIn.Before(later(c.stopAt, c.triggeredAt)) {
		c.violate(rests, "the cart never got the stop")
	}
}
