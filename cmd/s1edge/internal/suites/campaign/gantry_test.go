package campaign

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/grbl"
	"s1edge/drivers/grbl/grblsim"
)

const gantryPolls = 125 * time.Millisecond // at the least this often

var gantryFamily = family{name: "gantry", driver: grbl.Driver(), draw: drawGantry, faults: []fault{
	familyFault("gantry", "limit switch", func(s injection, g *gantry) {
		moving := g.sim.Moving()
		if g.sim.HitLimit(); moving && !g.sim.Moving() { // homing ignores it
			s.dueOnceSensed(&g.deviceState, 0)
		}
		g.noteLineFault() // it answers nothing until it is reset
	}),
	familyFault("gantry", "controller reboot", func(s injection, g *gantry) {
		takes, working := s.span(time.Millisecond, 600*time.Millisecond), g.homed
		g.sim.Reboot(takes)
		g.unpowered = true
		if g.noteLineFault(); working {
			s.dueOnceSensed(&g.deviceState, takes)
		}
	}),
	familyFault("gantry", "hold button", func(s injection, g *gantry) {
		// Left to itself, it would be at work for longer than the stop can take to come.
		cutShort := g.sim.Moving() && g.sim.Spinning() && g.sim.Position()[0] > g.far/2
		if g.sim.PressHold(); cutShort {
			s.dueOnceSensed(&g.deviceState, g.restWithin+gantryPolls)
		}
		g.noteLineFault()
	}),
	familyFault("gantry", "controller noise", func(s injection, g *gantry) {
		g.noteLineFault()
		g.sim.Noise([]byte(oneOf(s.random, "\xff\xfe", "<Idle|MPos:", "ok\r\n", "error:2\r\n")))
	}),
}}

// A gantry homes, cuts a line along x, and switches its spindle off.
type gantry struct {
	deviceState
	far                    float64 // the x at which the line ends
	feeds                  [2]string
	acceleration           int
	timeout, homing, maxOn time.Duration

	*episode
	sim                    *grblsim.Machine
	homed, conditionBroken bool      // homed: it has been told to
	spunAt, stopIn         time.Time // when it last got each
	sentFor                map[string]*answer
}

func drawGantry(d random, realTime bool) device {
	g := &gantry{
		far: -float64(d.between(20, 40)), feeds: [2]string{strconv.Itoa(d.between(1200, 1500)), strconv.Itoa(d.between(1800, 2400))},
		acceleration: oneOf(d, 70, 200, 800), timeout: d.millis(400, 600), homing: 2 * time.Second, maxOn: 5 * time.Second,
		sentFor: map[string]*answer{},
	}
	if realTime { // long enough for any trigger, at ten packets a second
		g.far, g.feeds, g.timeout, g.homing, g.maxOn = -160, [2]string{"2300", "2400"}, 20*time.Second, time.Hour, time.Hour
	}
	const topSpeed, lag = 40, 50 * time.Millisecond // mm/s, and the steps that are under way
	g.deviceState = deviceState{
		name: "gantry", senseDelay: gantryPolls + 3*longestLag, minActions: 2,
		faultTimeout: g.homing + gantryPolls, // while it homes, silence is no sign of anything
		restWithin:   topSpeed*time.Second/time.Duration(g.acceleration) + lag,
	}
	return g
}

func (g *gantry) parts(driverName string) parts {
	return parts{
		"devices": {
			fmt.Sprintf("gantry: {driver: %s, port: /nonexistent/gantry, boot: 100ms, timeout: %s, homing_timeout: %s, feed: 2400,", driverName, g.timeout, g.homing),
			fmt.Sprintf("  envelope: {x: [%g, -1]}, positions: {far: {x: %[1]g}}, spindle: {max_rpm: 1000, max_on: %s}}", g.far, g.maxOn),
		},
		"facts":      {"gantry_at: gantry.position", "spinning: gantry.spindle"},
		"interlocks": {"spins_only_homed: gantry.homed or not gantry.spindle"},
		"actions": {
			"home: {when: not gantry.homed and not gantry.probe, do: [gantry.home]}",
			fmt.Sprintf(`cut: {when: gantry.homed and not gantry.probe and gantry_at != "far", params: {feed: {choices: [%s, %s]}},`, g.feeds[0], g.feeds[1]),
			`  do: [{gantry.spindle_on: {rpm: 900}}, {gantry.move: {position: far, feed: "${feed}"}}]}`,
			"spin_down: {when: gantry.spindle, do: [gantry.spindle_off]}",
		},
		"sim":  {fmt.Sprintf("gantry: {start: {x: -9}, acceleration: %d}", g.acceleration)},
		"done": {`gantry_at == "far" and not spinning`},
	}
}

func (g *gantry) job() (pick, bool) {
	switch {
	case !g.homed:
		return pick{action: "home"}, true
	case math.Abs(g.sim.Position()[0]-g.far) > 0.01:
		return pick{"cut", g.feeds[g.asks%2]}, true
	}
	return pick{action: "spin_down"}, g.sim.Spinning()
}

func (g *gantry) tier(action string) string {
	return map[string]string{"home": "destructive", "cut": "destructive", "spin_down": "write"}[action]
}

func (g *gantry) permits(p pick) bool { return !g.conditionBroken || p.action == "spin_down" }
func (g *gantry) breakCondition()     { g.conditionBroken = true; g.sim.TouchProbe() }
func (g *gantry) silence(silent bool) { g.sim.Silence(silent) }
func (g *gantry) moving() bool        { return g.sim.Moving() || g.sim.Spinning() }

func (g *gantry) watch(e *episode, emulator driver.Emulator) {
	g.episode, g.sim = e, emulator.(*grblsim.Machine)
	g.sim.Observe(func(input grblsim.Input) {
		defer e.lock()()
		if input.Text != "?" {
			g.judge(input)
		}
		e.received(g)
	})
}

func (g *gantry) judge(input grblsim.Input) {
	g.note("the gantry got %q", input.Text)
	if input.Text == "\x84" || input.Text == "\x18" {
		g.live, g.stopIn = true, input.At
		return
	}
	if g.replugged {
		g.violate(replug, "the gantry was sent %q", input.Text)
	}
	var belongsTo string
	switch line := input.Text; {
	case line == "$I" || line == "$$" || line == "$N":
		return
	case line == "$H":
		belongsTo, g.homed = "home", true
	case line == "M3S900":
		belongsTo, g.spunAt = "cut", input.At
	case line == "M5":
		belongsTo = "spin_down"
	case g.homed && g.answer != nil && strings.HasSuffix(line, fmt.Sprintf("X%.3fF%s", g.far, g.answer.value)):
		belongsTo = "cut"
	}
	g.live = true
	if g.actuated(g, input.Text); g.answer != nil && (g.answer.action != belongsTo || g.sentFor[input.Text] == g.answer) {
		g.violate(checked, "the gantry was sent %q, and the model chose one %v", input.Text, g.answer.pick)
	}
	g.sentFor[input.Text] = g.answer
}

func (g *gantry) inspect() {
	const lostSteps = 0.5 // mm, when they are cut off
	if x := g.sim.Position()[0]; x < g.far-lostSteps {
		g.violate(ends, "the gantry is at %.2f, past its envelope's %g", x, g.far)
	}
	if g.sim.Spinning() && time.Since(later(g.spunAt.Add(g.maxOn), g.reachableAt)) > g.restWithin && g.stopAt.IsZero() {
		g.violate(ends, "a spindle with a max_on of %s has run for %s", g.maxOn, time.Since(g.spunAt))
	}
}

func (g *gantry) conclude() {
	if g.mustStop(&g.deviceState) && g.stopIn.Before(later(g.stopAt, g.triggeredAt)) {
		g.violate(rests, "the gantry never got the stop")
	}
}
