package grbl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/lines"
)

// The real-time bytes, which GRBL acts on wherever they stand.
const (
	statusQuery = "?"
	doorStop    = "\x84"
	softReset   = "\x18"
)

// tick bounds how late a waiting call finds that its time has come.
const tick = 25 * time.Millisecond

// A machine is the driver.Device.
type machine struct {
	*config
	host driver.Host

	stopping *semaphore.Weighted // so that one stop's door byte cannot follow another's reset

	*lines.Listener      // its mutex guards the rest
	started         bool // a banner has come
	connected       bool
	other           firmware // zero unless it has shown itself to be another than GRBL 1.1
	unrecognised    string   // the last line that made no sense
	settings        settings
	queries         queries
	status          status
	exchange        *exchange  // the latest
	stop            *stopState // nil unless a stop is unfinished
	fault           error      // the first since Enable

	homed        bool      // its position can be trusted
	homing       bool      // so it answers no query
	sentMoving   bool      // a move of ours may be under way
	spindleUntil time.Time // zero unless we have switched it on
}

// An exchange is a line that was sent, and what came back.
type exchange struct {
	line     string
	replies  []string
	answered bool
	refusal  error
}

func newMachine(c *config, host driver.Host) *machine {
	m := &machine{config: c, host: host, exchange: &exchange{answered: true}, stopping: semaphore.NewWeighted(1)}
	m.Listener = lines.NewListener(host.Port, func(line lines.Line) { m.handleLine(line.Text) })
	return m
}

// fail notes a fault. Until Connect is through, that call alone reports it.
func (m *machine) fail(err error) {
	if m.fault == nil {
		if m.fault = err; m.connected {
			m.host.Fault(err)
		}
	}
}

// A step looks at the machine, under the mutex, and says what to send or that it is done.
type step func() (send string, done bool, err error)

// runSteps takes a step whenever something has come, and at every tick. While
// rest is on, which a nil one never is, it ticks only as often as it polls.
func (m *machine) runSteps(ctx context.Context, rest *driver.Rest, next step) (err error) {
	for ctx.Err() == nil {
		var send string
		var done bool
		changed := m.Check(func() { send, done, err = next() })
		if done || err != nil {
			return err
		}
		if send != "" {
			err = m.write(ctx, send)
		}
		wait := tick
		if rest.On() {
			wait = pollPeriod
		}
		if err == nil {
			err = m.Listen(ctx, changed, time.Now().Add(wait))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// await polls the status until done holds, or there is a fault.
func (m *machine) await(ctx context.Context, period time.Duration, done func() (bool, error)) error {
	return m.runSteps(ctx, nil, func() (string, bool, error) {
		if m.fault != nil {
			return "", false, m.fault
		}
		if finished, err := done(); finished || err != nil {
			return "", finished, err
		}
		return m.poll(period), false, nil
	})
}

// poll returns a status query if one is due, and notes a silence that has lasted too long.
func (m *machine) poll(period time.Duration) string {
	if m.homing || m.stop != nil && m.stop.phase == resetting {
		return ""
	}
	if m.stop == nil && m.queries.silence() > m.timeout {
		m.homed = false
		m.fail(m.silent())
	}
	if m.queries.ask(period) {
		return statusQuery
	}
	return ""
}

func (m *machine) silent() error {
	if m.unrecognised != "" && m.status.state == "" {
		return fmt.Errorf("no GRBL 1.1 answers on %s, though something there said %.80q; check `port`, `baud` and `boot`, and which firmware it runs "+
			"(after a limit alarm GRBL is silent until `s1edge stop FILE` resets it)", m.host.Port.Path(), m.unrecognised)
	}
	return fmt.Errorf("no GRBL 1.1 answers on %s; check its power, the cable, `baud` and `boot` "+
		"(after a limit alarm it is silent until `s1edge stop FILE` resets it)", m.host.Port.Path())
}

func (m *machine) write(ctx context.Context, text string) error {
	limited, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	_, err := m.host.Port.Write(limited, []byte(text))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("%s has taken nothing for %s; its USB adapter has probably hung, so plug it in again", m.host.Port.Path(), m.timeout)
	}
	return err
}
