package grblsim

import "time"

type state string

const (
	idle    state = "Idle"
	running state = "Run"
	jogging state = "Jog"
	homing  state = "Home"
	held    state = "Hold"
	door    state = "Door"
	alarm   state = "Alarm"
)

// The real-time bytes.
const (
	statusQuery = '?'
	feedHold    = '!'
	cycleStart  = '~'
	softReset   = 0x18
	doorOpen    = 0x84
	jogCancel   = 0x85
)

// How long the firmware attends to nothing else.
const (
	idleLock   = 26 * time.Millisecond  // whenever it stops the steppers
	alarmPause = 500 * time.Millisecond // after it has reported an alarm
)

// firmware is all that a reset clears.
type firmware struct {
	planner
	modes
	arriving []byte      // a line, for the log
	received []byte      // the serial buffer
	line     []byte      // as far as it has been parsed
	pending  func() bool // carries out the line in hand, or returns false while it cannot

	stalledUntil time.Time
	afterStall   func()
	resetting    bool // until the banner, nothing is received
	critical     bool // only a reset is received
	statusAsked  bool
	doorOpened   bool
	spinning     bool

	untilOffset, untilOverrides int // how many reports go without each
}

func isRealtime(b byte) bool {
	return b == statusQuery || b == feedHold || b == cycleStart || b == softReset || b >= 0x80
}

func (m *Machine) stall(d time.Duration, then func()) {
	m.stalledUntil, m.afterStall = m.now.Add(d), then
}

func (m *Machine) suspended() bool { return m.state == held || m.state == door || m.braking() }

// mainLoopRuns reports whether the main loop is turning.
func (m *Machine) mainLoopRuns() bool { return m.afterStall == nil && !m.critical && m.state != homing }

// work does whatever can be done at this instant.
func (m *Machine) work() {
	if then := m.afterStall; then != nil && !m.now.Before(m.stalledUntil) {
		m.afterStall = nil
		then()
	}
	for m.mainLoopRuns() {
		if m.readLine(); m.pending == nil || m.suspended() || !m.pending() {
			break
		}
		m.pending = nil
	}
	if m.statusAsked && m.mainLoopRuns() {
		m.report()
	}
}

func (m *Machine) realtime(b byte) {
	switch {
	case m.resetting:
	case b == softReset:
		m.reset()
	case b == statusQuery:
		if m.statusAsked = true; m.mainLoopRuns() {
			m.report()
		}
	case m.state == homing && b == doorOpen:
		m.abort(7)
	case m.state == homing || m.state == alarm:
	case b == doorOpen:
		m.say("[MSG:Check Door]")
		m.doorOpened = true
		m.hold(door)
	case b == feedHold && m.state != door, b == jogCancel && m.state == jogging:
		m.hold(held)
	case b == cycleStart && m.state == held && !m.braking():
		if m.state = idle; len(m.blocks) > 0 {
			m.state = running
		}
	}
}

// hold starts to brake. A jog keeps its state until it is at rest.
func (m *Machine) hold(next state) {
	if !m.stepping() {
		m.state = next
		m.cameToRest()
		return
	}
	if !m.braking() {
		m.brakeAt = m.now.Add(brakingLag)
	}
	if m.state != jogging {
		m.state = next
	}
}

func (m *Machine) cameToRest() {
	if m.speed, m.brakeAt = 0, (time.Time{}); m.state == jogging {
		m.blocks, m.state = nil, idle
		m.stall(3*idleLock, func() {})
	}
	if m.doorOpened {
		m.state = door
		m.setSpindle(false)
	}
}

func (m *Machine) setSpindle(on bool) {
	if m.spinning != on {
		m.spinning, m.untilOverrides = on, 0
	}
}

func (m *Machine) reset() {
	switch {
	case m.state == homing:
		m.abort(6)
	case m.stepping():
		m.abort(3)
	default:
		m.resetting = true
		m.setSpindle(false)
		m.releaseLine()
		m.stall(idleLock, m.start)
	}
}

// abort is a reset in motion.
func (m *Machine) abort(code int) {
	m.cutSteps()
	m.resetting = true
	m.stall(idleLock, func() {
		m.say("ALARM:%d", code)
		m.stall(alarmPause, func() {
			m.releaseLine()
			m.stall(idleLock, m.start)
		})
	})
}

// releaseLine acknowledges the line in hand, although it was never carried out.
func (m *Machine) releaseLine() {
	if m.pending != nil {
		m.say("ok")
	}
}

// raiseCritical raises an alarm that ends only with a reset. One that comes too soon is lost.
func (m *Machine) raiseCritical(code int, after time.Duration) {
	m.state, m.resetting = alarm, true
	m.setSpindle(false)
	m.stall(after, func() {
		m.say("ALARM:%d", code)
		m.stall(alarmPause, func() {
			m.say("[MSG:Reset to continue]")
			m.resetting, m.critical = false, true
		})
	})
}

func (m *Machine) powerUp(takes time.Duration) {
	m.slip, m.counted = m.actual(), Point{}
	m.firmware, m.state = firmware{resetting: true}, idle
	if m.settings[homingEnabled] != 0 {
		m.state = alarm
	}
	blank := m.config.BlankEEPROM && !m.powered
	m.powered = true
	m.stall(takes, func() {
		if blank {
			m.say("error:7")
			m.listSettings()
		}
		if m.start(); blank {
			m.say(">:error:7\r\n>:error:7")
		}
	})
}

func (m *Machine) start() {
	m.firmware = firmware{}
	m.say("\r\nGrbl 1.1h ['$' for help]")
	if m.state == alarm {
		m.say("[MSG:'$H'|'$X' to unlock]")
		return
	}
	m.state = idle
	m.runStartupLines()
}

func (m *Machine) runStartupLines() {
	for _, line := range m.config.StartupLines {
		if line == "" {
			continue
		}
		if run, code := m.parse(line, false); code != 0 {
			m.say(">%s:error:%d", line, code)
		} else if run() {
			m.say(">%s:ok", line)
		}
	}
}
