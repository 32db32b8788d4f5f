package grbl

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/driver"
)

// settings is what the driver needs of the controller's own.
type settings struct {
	mmPerUnit    float64 // of its reports
	slack        point   // how far from a target counts as at it: a step, and a report's rounding
	maxRate      point   // mm/min
	acceleration point   // mm/s²
}

// Connect waits for the controller to start, and checks how it is set up. It sends only queries.
func (m *machine) Connect(ctx context.Context) error {
	err := m.connect(ctx)
	m.Locked(func() {
		switch {
		case err == nil || ctx.Err() != nil || m.host.Port.Gone():
		case m.other.name != "":
			err = driver.WrongDeviceError{Err: m.other.explain(err)}
		case otherWords.MatchString(m.unrecognised) && m.status.state == "" && !m.started: // GRBL reports even in mid-move
			err = driver.WrongDeviceError{Err: err}
		}
	})
	return err
}

func (m *machine) connect(ctx context.Context) error {
	m.host.Port.DiscardInput()
	err := m.runSteps(ctx, nil, func() (string, bool, error) { return "", m.started || !time.Now().Before(m.host.Port.ReadyAt()), nil })
	if err == nil {
		err = m.Refresh(ctx)
	}
	if err == nil {
		m.Locked(func() { err = m.requireRest() })
	}
	if err == nil {
		err = m.inspect(ctx)
	}
	if err == nil {
		const offsetWait = 30 * pollPeriod // it comes with every tenth report
		err = m.confirm(ctx, offsetWait, func() bool { return m.status.located }, func() error {
			return errors.New("it reports neither a machine position nor a work offset; set $10=1")
		})
	}
	if err != nil {
		return err
	}
	m.Locked(func() { m.connected = true })
	return m.Refresh(ctx)
}

// requireRest refuses a state in which a line would wait in GRBL's buffer, or join a queue.
func (m *machine) requireRest() error {
	if s := m.status.state; s != idle && s != alarm {
		return fmt.Errorf("it reports %s, so its door is open or earlier work was left unfinished; "+
			"close the door and run `s1edge stop FILE`, or switch it off and on", s)
	}
	return nil
}

// inspect reads the build, the settings and the startup lines.
func (m *machine) inspect(ctx context.Context) error {
	// Half a line from a host that died is spoiled by the $ that follows it, and earns an error.
	said := map[string]string{}
	for i, query := range []string{"$I", "$I", "$$", "$N"} {
		e, err := m.send(ctx, query, m.timeout, nil)
		if err != nil && (i > 0 || !errors.Is(err, e.refusal)) {
			return err
		}
		for _, line := range e.replies {
			if at := strings.IndexAny(line, ":="); at > 0 {
				said[strings.TrimPrefix(line[:at], "[")] = line[at+1:]
			}
		}
	}
	learned, err := m.checkSettings(said)
	m.Locked(func() { m.settings = learned })
	return err
}

// checkSettings refuses a controller on which a stop or the position would not be what this driver promises.
func (c *config) checkSettings(said map[string]string) (s settings, err error) {
	text := func(name string) string {
		value, found := said[name]
		if !found {
			err = fmt.Errorf("it did not report its %s; check the cable, and that it runs GRBL 1.1", name)
		}
		return value
	}
	setting := func(number int) float64 {
		value, ok := parseNumber(text("$" + strconv.Itoa(number)))
		if err == nil && (!ok || number >= 100 && value <= 0) {
			err = fmt.Errorf("its $%d is no usable number; check the cable, and set it again", number)
		}
		return value
	}
	if s.mmPerUnit = 1; setting(13) != 0 {
		s.mmPerUnit = 25.4
	}
	for _, a := range c.axes {
		s.slack[a.index], s.maxRate[a.index], s.acceleration[a.index] = 1/setting(100+a.index)+0.005, setting(110+a.index), setting(120+a.index)
	}
	version, startup := text("VER"), []string{text("$N0"), text("$N1")}
	options, _, _ := strings.Cut(text("OPT"), ",")
	homes, topRPM, laser := setting(22) != 0, setting(30), setting(32) != 0
	movesOnReset := slices.IndexFunc(startup, func(line string) bool { return !inertLine.MatchString(line) })
	switch {
	case err != nil:
		return s, err
	case !strings.HasPrefix(version, "1.1"):
		return s, driver.WrongDeviceError{Err: fmt.Errorf("its firmware is version %.20q, whose stop may differ; flash GRBL 1.1", version)}
	case strings.Contains(options, "P"):
		return s, driver.WrongDeviceError{Err: errors.New("its firmware parks, so a stop would move it; build GRBL without PARKING_ENABLE")}
	case movesOnReset >= 0:
		return s, driver.WrongDeviceError{
			Err: fmt.Errorf("its startup line %q runs after every stop, and could move it; clear it by sending $N%d=", startup[movesOnReset], movesOnReset),
		}
	case strings.Contains(options, "L"):
		return s, errors.New("its firmware starts unlocked, so a restart could go unnoticed; build GRBL with HOMING_INIT_LOCK")
	case !homes:
		return s, errors.New("homing is off, so nothing could keep it inside the envelope; fit limit switches, and set $22=1")
	case c.maxRPM > 0 && laser:
		return s, errors.New("it is in laser mode ($32=1), and a stop would leave the beam on while it brakes; remove `spindle` from the file")
	case c.maxRPM > topRPM:
		return s, fmt.Errorf("its spindle goes up to %g rpm ($30), and max_rpm is %g; lower max_rpm", topRPM, c.maxRPM)
	case c.ramp(s, c.feed) > longestBraking:
		return s, fmt.Errorf("from a feed of %g it needs %s to brake, and a stop allows %s; lower `feed`, or raise $120 to $122",
			c.feed, c.ramp(s, c.feed).Round(time.Millisecond), longestBraking)
	}
	return s, nil
}

// ramp is the longest that it takes to reach a feed, or to brake from it.
func (c *config) ramp(s settings, feed float64) (longest time.Duration) {
	for _, a := range c.axes {
		longest = max(longest, seconds(min(feed, s.maxRate[a.index])/60/s.acceleration[a.index]))
	}
	return longest
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Enable proves that the stop works, which also clears whatever another program left on.
func (m *machine) Enable(ctx context.Context) error {
	m.Locked(func() { m.fault = nil })
	limited, cancel := context.WithTimeout(ctx, brakingDeadline+2*m.timeout)
	defer cancel()
	err := m.Stop(limited)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		m.Locked(func() { err = m.requireRest() })
	}
	return err
}

// otherFirmwares give their names in a banner, a boot log or the answer to $I.
var otherFirmwares = []string{"FluidNC", "grblHAL", "Grbl_ESP32", "Marlin", "Smoothie"}

var bannerVersion = regexp.MustCompile(`^Grbl (\d\.\d+[a-z]?)`)

// otherWords are neither noise nor a piece of one of GRBL's reports or messages.
var otherWords = regexp.MustCompile(`^[A-Za-z$][\w $*,.:=?!-]+$`)

// A firmware is one other than GRBL 1.1, with the line that gave it away.
type firmware struct {
	name, line string
	named      bool // if not, only its version is known
}

// recognise prefers a name to a version, since FluidNC's banner starts with "Grbl 3.7".
func (f *firmware) recognise(line string) {
	for _, name := range otherFirmwares {
		if !f.named && strings.Contains(strings.ToLower(line), strings.ToLower(name)) {
			*f = firmware{name, line, true}
		}
	}
	if found := bannerVersion.FindStringSubmatch(line); !f.named && found != nil && !strings.HasPrefix(found[1], "1.1") {
		*f = firmware{"GRBL " + found[1], line, false}
	}
}

// explain names the firmware in place of a failure's own advice, which is written for GRBL 1.1.
func (f firmware) explain(failure error) error {
	symptom, _, _ := strings.Cut(failure.Error(), "; ")
	return fmt.Errorf("it runs %s (it said %.80q), and %s; this driver and its stop are made for GRBL 1.1, so use a controller that runs that",
		f.name, f.line, symptom)
}
