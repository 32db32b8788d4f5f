package grblsim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const mmPerInch = 25.4

// The settings that have an effect. The last three are x's, and y's and z's follow.
const (
	reportMask    = 10
	reportInches  = 13
	softLimits    = 20
	hardLimits    = 21
	homingEnabled = 22
	homingSeek    = 25
	pullOff       = 27
	maxRate       = 110
	acceleration  = 120
	maxTravel     = 130
)

func defaultSettings() map[int]float64 {
	settings := map[int]float64{
		0: 10, 1: 25, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002, 13: 0,
		20: 0, 21: 0, 22: 0, 23: 0, 24: 25, 25: 500, 26: 250, 27: 1, 30: 1000, 31: 0, 32: 0,
	}
	for axis := range 3 {
		settings[100+axis], settings[maxRate+axis], settings[acceleration+axis], settings[maxTravel+axis] = 250, 500, 10, 200
	}
	return settings
}

func (m *Machine) listSettings() {
	for _, number := range slices.Sorted(maps.Keys(m.settings)) {
		if number >= 100 || slices.Contains([]int{11, 12, 24, 25, 27}, number) {
			m.say("$%d=%.3f", number, m.settings[number])
		} else {
			m.say("$%d=%.0f", number, m.settings[number])
		}
	}
}

// system is interpret for what follows a $.
func (m *Machine) system(command string) (run func() bool, code int) {
	switch {
	case command == "G":
		return immediately(m.listModes), 0
	case command == "$" && m.state != running:
		return immediately(m.listSettings), 0
	case m.state != idle && m.state != alarm:
		return nil, 8
	case command == "I":
		return immediately(func() { m.say("[VER:1.1h.20190830:]\r\n[OPT:V%s,15,128]", m.config.BuildOptions) }), 0
	case command == "N":
		return immediately(func() { m.say("$N0=%s\r\n$N1=%s", m.config.StartupLines[0], m.config.StartupLines[1]) }), 0
	case command == "X":
		return immediately(func() {
			if m.state == alarm {
				m.say("[MSG:Caution: Unlocked]")
				m.state = idle
			}
		}), 0
	case command == "H" && m.settings[homingEnabled] == 0:
		return nil, 5
	case command == "H":
		begun := false
		return func() bool {
			if !begun {
				begun = true
				m.startHoming()
			}
			return m.mainLoopRuns()
		}, 0
	}
	return m.set(command)
}

func (m *Machine) set(assignment string) (run func() bool, code int) {
	name, text, _ := strings.Cut(assignment, "=")
	number, badName := strconv.Atoi(name)
	value, badValue := strconv.ParseFloat(text, 64)
	switch _, known := m.settings[number]; {
	case badName != nil || badValue != nil:
		return nil, 2
	case !known:
		return nil, 3
	case number == softLimits && value != 0 && m.settings[homingEnabled] == 0:
		return nil, 10
	}
	return immediately(func() { m.settings[number] = value }), 0
}

func (m *Machine) listModes() {
	pick := func(on bool, yes, no string) string { return map[bool]string{true: yes, false: no}[on] }
	m.say("[GC:%s G54 G17 %s %s G94 %s M9 T0 F%.0f S%.0f]", pick(m.feeding, "G1", "G0"), pick(m.inches, "G20", "G21"),
		pick(m.relative, "G91", "G90"), pick(m.spinning, "M3", "M5"), m.feed, m.rpm)
}

// report answers a status query. The offset and the overrides come only now and then.
func (m *Machine) report() {
	m.statusAsked = false
	name, position, rpm := string(m.state), "MPos:"+m.formatPoint(m.counted), 0.0
	switch {
	case m.state == held && m.braking():
		name += ":1"
	case m.state == door && m.braking():
		name += ":2"
	case m.state == held || m.state == door:
		name += ":0"
	}
	if int(m.settings[reportMask])&1 == 0 {
		position = "WPos:" + m.formatPoint(m.counted.plus(-1, m.config.WorkOffset))
	}
	if m.spinning {
		rpm = m.rpm
	}
	fields := fmt.Sprintf("%s|%s|FS:%.0f,%.0f", name, position, m.speed*60, rpm)
	if m.probed {
		fields += "|Pn:P"
	}
	offsetEvery, overridesEvery := 30, 20
	if m.state == idle || m.state == alarm {
		offsetEvery, overridesEvery = 10, 10
	}
	if m.untilOffset--; m.untilOffset < 0 {
		m.untilOffset, m.untilOverrides = offsetEvery-1, max(m.untilOverrides, 1)
		fields += "|WCO:" + m.formatPoint(m.config.WorkOffset)
	}
	if m.untilOverrides--; m.untilOverrides < 0 {
		m.untilOverrides = overridesEvery - 1
		if fields += "|Ov:100,100,100"; m.spinning {
			fields += "|A:S"
		}
	}
	m.say("<%s>", fields)
}

func (m *Machine) formatPoint(p Point) string {
	if m.settings[reportInches] != 0 {
		return fmt.Sprintf("%.4f,%.4f,%.4f", p[0]/mmPerInch, p[1]/mmPerInch, p[2]/mmPerInch)
	}
	return fmt.Sprintf("%.3f,%.3f,%.3f", p[0], p[1], p[2])
}
