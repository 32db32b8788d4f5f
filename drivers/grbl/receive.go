package grbl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"s1edge/drivers/driver"
)

const mostReplies = 500 // to one line

// alarmOrBanner counts even with noise around it, which a switch or a restart puts on the line.
var alarmOrBanner = regexp.MustCompile(`ALARM:\d+|Grbl \d\.\d`)

// A status is the latest report, with what earlier ones add to it.
type status struct {
	query    int // the number of the one that it answers
	state    string
	position point
	located  bool   // false while the work offset is needed and unknown
	offset   *point // as reported
	enabled  bool   // the spindle's, when last reported
	spinning bool
	probe    bool
}

func (m *machine) handleLine(line string) {
	if !m.connected {
		m.other.recognise(line)
	}
	if found := alarmOrBanner.FindString(line); found != "" {
		line = found
	}
	kind, code, _ := strings.Cut(line, ":")
	switch r, isReport := parseReport(line); {
	case isReport:
		m.handleReport(r)
	case line == "ok":
		m.acknowledge(nil)
	case kind == "error":
		m.acknowledge(explainRefusal(m.exchange.line, code))
	case kind == "ALARM":
		m.handleAlarm(code)
	case strings.HasPrefix(line, "Grbl"):
		m.handleBanner()
	case strings.HasPrefix(line, ">"): // a startup line has run
		if m.stop != nil && code == "ok" && !inertLine.MatchString(kind[1:]) {
			m.stop.keepHeld()
		}
	case !m.exchange.answered && len(m.exchange.replies) < mostReplies:
		m.exchange.replies = append(m.exchange.replies, line)
	case !m.connected:
		m.unrecognised = line
	}
}

func (m *machine) acknowledge(refusal error) {
	if !m.exchange.answered {
		m.exchange.answered, m.exchange.refusal = true, refusal
		m.endHoming()
	}
}

func (m *machine) endHoming() {
	if m.homing {
		m.homing = false
		m.queries.forget()
	}
}

func (m *machine) handleAlarm(code string) {
	m.endHoming()
	m.status.state = alarm
	m.loseHome()
	if byTheStop := code == "3" || code == "6" || code == "7"; m.stop == nil || !byTheStop {
		m.fail(explainAlarm(code))
	}
	if m.connected { // after a limit alarm no report follows
		m.host.Report(driver.Sample{Name: "state", Value: driver.Text(states[alarm])})
	}
}

func (m *machine) handleBanner() {
	m.endHoming()
	m.queries.forget()
	m.started, m.status.offset, m.status.enabled = true, nil, false
	switch {
	case m.stop != nil:
		m.stop.restarted(m.queries.asked)
	case m.connected:
		m.loseHome()
		m.fail(errors.New("it has restarted, so its queue and its position are gone; check its power and the USB cable, and home it"))
	}
}

func (m *machine) handleReport(r report) {
	s, before := &m.status, m.status.state
	var age time.Duration
	if s.query, age = m.queries.answer(); m.homing { // so it dates from before
		return
	}
	if r.offset != nil {
		s.offset = r.offset
	}
	if r.overrides {
		s.enabled = r.enabled
	}
	s.state, s.probe = r.state, r.probe
	s.spinning, s.located = s.enabled || r.rpm > 0, !r.inWork || s.offset != nil
	for i, at := range r.position {
		if r.inWork && s.located {
			at += s.offset[i]
		}
		s.position[i] = at * m.settings.mmPerUnit
	}
	if states[s.state] == "locked" {
		m.homed = false
	}
	if !m.connected {
		return
	}
	if m.stop == nil {
		if err := m.checkStatus(before); err != nil {
			m.fail(err)
		}
	}
	m.publish(age)
}

// checkStatus says what is wrong with a status that no stop accounts for.
func (m *machine) checkStatus(before string) error {
	switch s := m.status; {
	case s.state == alarm && before != alarm:
		return errors.New("it has locked itself with an alarm; check its limit switches and its power, and home it")
	case strings.HasPrefix(s.state, "Hold"):
		return errors.New("it is in a feed hold, so its hold button was probably pressed; s1edge never resumes, so start the task again")
	case strings.HasPrefix(s.state, "Door"):
		return errors.New("its safety door has opened; close it, and start the task again")
	case s.state != idle && s.state != alarm && (s.state != jogging || !m.sentMoving):
		m.homed = false
		return fmt.Errorf("it reports %s, which s1edge did not ask for; close any other sender, and unplug any pendant", s.state)
	case m.homed && s.located && m.outside(s.position, m.settings.slack) != "":
		m.homed = false
		return fmt.Errorf("it reports %s; close any other sender, and home it", m.outside(s.position, m.settings.slack))
	}
	return nil
}
