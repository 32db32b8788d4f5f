package grbl

import (
	"context"
	"fmt"
	"math"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

// What the `position` reading says away from every named position.
const (
	between  = "between"
	notHomed = "unknown"
)

func (c *config) readings() []driver.Reading {
	readings := []driver.Reading{
		{Name: "position", Kind: driver.KindText, OneOf: append(c.positionNames(), between, notHomed)},
		{Name: "state", Kind: driver.KindText, OneOf: []string{"idle", "moving", "homing", "held", "locked"}},
		{Name: "homed", Kind: driver.KindFlag},
		{Name: "spindle", Kind: driver.KindFlag},
		{Name: "probe", Kind: driver.KindFlag},
	}
	for _, a := range c.axes {
		readings = append(readings, driver.Reading{Name: a.name, Unit: "mm"})
	}
	for i := range readings {
		readings[i].MaxAge = c.timeout + pollPeriod + 2*tick // so that silence is a fault first
	}
	return readings
}

// Watch polls the status, and keeps the spindle to its longest on-time.
func (m *machine) Watch(ctx context.Context) error {
	var homingReported time.Time
	for {
		err := m.runSteps(ctx, m.host.Rest, func() (string, bool, error) {
			if m.homing && time.Since(homingReported) >= pollPeriod {
				homingReported = time.Now()
				m.publish(0)
			}
			if !m.spindleUntil.IsZero() && m.stop == nil && time.Now().After(m.spindleUntil) {
				m.spindleUntil = time.Time{}
				m.fail(fmt.Errorf("the spindle has been on for its max_on of %s; end the action with spindle_off, or raise max_on", m.maxOn))
				return doorStop, false, nil
			}
			return m.poll(pollPeriod), false, nil
		})
		if ctx.Err() != nil || poll.PortLost(err) {
			return err
		}
		m.Locked(func() { m.fail(err) })
	}
}

// Refresh waits for the answer to a new query. A homing machine has none to give.
func (m *machine) Refresh(ctx context.Context) error {
	var before int
	m.Locked(func() { before = m.queries.asked })
	limit := time.Now().Add(2 * m.timeout) // for a stop that was never finished, which holds the polls up
	return m.await(ctx, 0, func() (bool, error) {
		if m.homing || m.status.query > before {
			return true, nil
		}
		if time.Now().After(limit) {
			return false, m.silent()
		}
		return false, nil
	})
}

func (m *machine) publish(age time.Duration) {
	state, mute := states[m.status.state], ""
	if m.homing {
		state, mute = "homing", "GRBL reports nothing while it homes"
	}
	lost := mute
	if !m.homing && !m.status.located {
		lost = "GRBL has not reported its work offset yet"
	}
	samples := []driver.Sample{
		{Name: "position", Value: driver.Text(m.namedPosition())},
		{Name: "state", Value: driver.Text(state)},
		{Name: "homed", Value: driver.Flag(m.homed)},
		{Name: "spindle", Value: driver.Flag(m.status.spinning)},
		{Name: "probe", Value: driver.Flag(m.status.probe), Unknown: mute},
	}
	for _, a := range m.axes {
		samples = append(samples, driver.Sample{Name: a.name, Value: driver.Number(math.Round(m.status.position[a.index]*1000) / 1000), Unknown: lost})
	}
	for i := range samples {
		samples[i].Age = age
	}
	m.host.Report(samples...)
}

// loseHome says so at once, since no report may follow for a long time.
func (m *machine) loseHome() {
	if m.homed = false; m.connected {
		m.host.Report(driver.Sample{Name: "homed", Value: driver.Flag(false)}, driver.Sample{Name: "position", Value: driver.Text(notHomed)})
	}
}

func (m *machine) namedPosition() string {
	if !m.homed || !m.status.located {
		return notHomed
	}
	for _, name := range m.positionNames() {
		if m.isAt(m.positions[name]) {
			return name
		}
	}
	return between
}

func (m *machine) isAt(target point) bool {
	for _, a := range m.axes {
		if math.Abs(m.status.position[a.index]-target[a.index]) > m.settings.slack[a.index] {
			return false
		}
	}
	return m.status.located
}
