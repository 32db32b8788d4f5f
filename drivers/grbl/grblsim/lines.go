package grblsim

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
)

const longestLine = 79

// modes is G-code's modal state.
type modes struct {
	feeding, relative, inches bool // G1, G91 and G20
	feed, rpm                 float64
}

// readLine parses the next line, unless the main loop is kept from it.
func (m *Machine) readLine() {
	for len(m.received) > 0 && m.pending == nil && m.mainLoopRuns() && !m.suspended() {
		b := m.received[0]
		m.received = m.received[1:]
		if b != '\n' && b != '\r' {
			if b > ' ' && len(m.line) <= longestLine {
				m.line = append(m.line, b)
			}
			continue
		}
		run, code := m.interpret(string(bytes.ToUpper(m.line)))
		if m.line = nil; code != 0 {
			m.say("error:%d", code)
			continue
		}
		m.pending = func() bool {
			done := run()
			if done {
				m.say("ok")
			}
			return done
		}
	}
}

// interpret returns what carries a line out, or the code of its error.
func (m *Machine) interpret(line string) (run func() bool, code int) {
	jog, isJog := strings.CutPrefix(line, "$J=")
	switch {
	case len(line) > longestLine:
		return nil, 11
	case line == "":
		return immediately(func() {}), 0
	case isJog && m.state != idle && m.state != jogging:
		return nil, 8
	case isJog:
		return m.parse(jog, true)
	case line[0] == '$':
		return m.system(line[1:])
	case m.state == alarm || m.state == jogging:
		return nil, 9
	}
	return m.parse(line, false)
}

// immediately is for a line that never has to wait.
func immediately(once func()) func() bool {
	return func() bool { once(); return true }
}

var word = regexp.MustCompile(`^([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))?`)

// A gcode is one parsed line.
type gcode struct {
	modes
	axes            map[int]float64
	machineFrame    bool
	spindle         string // M3, M5 or neither
	hasFeed, notJog bool
}

func (g *gcode) read(line string) (code int) {
	for line != "" {
		match := word.FindStringSubmatch(line)
		if match == nil {
			return 1
		}
		value, err := strconv.ParseFloat(match[2], 64)
		if line = line[len(match[0]):]; err != nil {
			return 2
		}
		switch letter, name := match[1], match[1]+strconv.FormatFloat(value, 'f', -1, 64); {
		case letter >= "X":
			g.axes[int(letter[0]-'X')] = value
		case letter == "F":
			g.feed, g.hasFeed = value, true
		case letter == "S":
			g.rpm, g.notJog = value, true
		case name == "G0" || name == "G1":
			g.feeding, g.notJog = name == "G1", true
		case name == "G20" || name == "G21":
			g.inches = name == "G20"
		case name == "G90" || name == "G91":
			g.relative = name == "G91"
		case name == "G53":
			g.machineFrame = true
		case name == "M3" || name == "M5":
			g.spindle, g.notJog = name, true
		case name == "G17" || name == "G54" || name == "G94" || name == "M9":
			g.notJog = true
		default:
			return 20
		}
	}
	return 0
}

func (m *Machine) parse(line string, jog bool) (run func() bool, code int) {
	g := gcode{modes: m.modes, axes: map[int]float64{}}
	if code := g.read(line); code != 0 {
		return nil, code
	}
	target, feed := m.targetOf(g, jog)
	beyond := len(g.axes) > 0 && m.beyondTravel(target)
	switch {
	case jog && g.notJog:
		return nil, 16
	case jog && !g.hasFeed, len(g.axes) > 0 && feed <= 0:
		return nil, 22
	case jog && beyond:
		return nil, 15
	}
	moving := jogging
	if !jog {
		m.modes, moving = g.modes, running
	}
	return func() bool {
		switch {
		case beyond:
			m.raiseCritical(2, 0)
			return false
		case len(m.blocks) == plannerSize, g.spindle != "" && len(m.blocks) > 0:
			return false
		case g.spindle != "":
			m.setSpindle(g.spindle == "M3")
		}
		if len(g.axes) > 0 {
			m.plan(target, feed, moving)
		}
		return true
	}, 0
}

// targetOf returns a line's target in machine coordinates, and its feed in mm/min.
func (m *Machine) targetOf(g gcode, jog bool) (target Point, feed float64) {
	unit := 1.0
	if g.inches {
		unit = mmPerInch
	}
	target = m.planned()
	for axis, value := range g.axes {
		switch value *= unit; {
		case g.machineFrame:
			target[axis] = value
		case g.relative:
			target[axis] += value
		default:
			target[axis] = value + m.config.WorkOffset[axis]
		}
	}
	if !jog && !g.feeding {
		return target, math.Inf(1)
	}
	return target, g.feed * unit
}

func (m *Machine) beyondTravel(target Point) bool {
	for axis, value := range target {
		if m.settings[softLimits] != 0 && (value > 0 || value < -m.settings[maxTravel+axis]) {
			return true
		}
	}
	return false
}
