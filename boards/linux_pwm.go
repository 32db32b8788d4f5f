package boards

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"gobot.io/x/gobot/v2"
	"gobot.io/x/gobot/v2/system"
)

// udevDeadline is how long udev gets to hand a new channel's files to their group.
const udevDeadline = 2 * time.Second

// PWM implements Hardware. It uses Gobot's bare channel, because Gobot's
// adaptor enables a channel as it opens it, with whatever duty was left there.
func (l *linux) PWM(pin Pin) (PWM, error) {
	if err := l.mismatch(); err != nil {
		return nil, err
	}
	chip, found := l.findPWMChip(pin.PWM.Device)
	if !found {
		return nil, fmt.Errorf("its PWM is not turned on; %s", pin.PWM.Fix)
	}
	accesser := system.NewAccesser()
	accesser.AddPWMSupport()
	channel := accesser.NewPWMPin(chip, pin.PWM.Channel, "normal", "inversed")
	enable := filepath.Join(chip, fmt.Sprint("pwm", pin.PWM.Channel), "enable")
	err := l.mayWrite(enable)
	if errors.Is(err, fs.ErrNotExist) {
		if err := l.mayWrite(filepath.Join(chip, "export")); err != nil {
			return nil, explainAccess(chip, "gpio", err)
		}
		if err := channel.Export(); err != nil {
			return nil, fmt.Errorf("the kernel refuses channel %d of %s: %w; %s", pin.PWM.Channel, chip, err, pin.PWM.Fix)
		}
		if err = l.awaitUdev(enable); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("a kernel driver has channel %d of %s; turn off its overlay, or use another pin", pin.PWM.Channel, chip)
		}
	}
	if err != nil {
		return nil, explainAccess(filepath.Dir(enable), "gpio", err)
	}
	return &sysfsPWM{channel: channel, kind: pin.PWM}, nil
}

func (l *linux) findPWMChip(device string) (path string, found bool) {
	chips, _ := filepath.Glob(filepath.Join(l.root, "sys/class/pwm/pwmchip*"))
	for _, chip := range chips {
		if target, _ := os.Readlink(filepath.Join(chip, "device")); strings.HasSuffix(target, device) {
			return chip, true
		}
	}
	return "", false
}

func (l *linux) awaitUdev(path string) error {
	for began := time.Now(); ; time.Sleep(udevDeadline / 100) {
		if err := l.mayWrite(path); !errors.Is(err, fs.ErrPermission) || time.Since(began) > udevDeadline {
			return err
		}
	}
}

// A sysfsPWM remembers nothing, since any process can change its channel.
type sysfsPWM struct {
	mu      sync.Mutex
	channel gobot.PWMPinner
	kind    PWMChannel
}

type pwmState struct {
	enabled, normal bool
	duty, period    uint32 // in nanoseconds
}

func (p *sysfsPWM) state() (pwmState, error) {
	enabled, enabledErr := p.channel.Enabled()
	normal, polarityErr := p.channel.Polarity()
	duty, dutyErr := p.channel.DutyCycle()
	period, periodErr := p.channel.Period()
	return pwmState{enabled, normal, duty, period}, errors.Join(enabledErr, polarityErr, dutyErr, periodErr)
}

func (p *sysfsPWM) Pulse() (width, period time.Duration, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, err := p.state()
	switch {
	case !now.enabled:
		now.duty = 0
	case !now.normal:
		now.duty = now.period - now.duty
	}
	// The kernel repeats what it was asked for, and not what it rounded that to.
	period = time.Duration(now.period)
	return p.kind.Nearest(time.Duration(now.duty), period), period, err
}

// SetPulse leaves a channel enabled even with no pulse: only then is its pin sure to be low.
func (p *sysfsPWM) SetPulse(width, period time.Duration) error {
	if width < 0 || width > period || period <= 0 || period > math.MaxInt32 {
		return fmt.Errorf("a PWM channel cannot put out a pulse of %s every %s", width, period)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now, err := p.state()
	if err != nil {
		return err
	}
	newPeriod := now.period != uint32(period)
	// Each write takes effect by itself. In this order, none puts out a mix of the old pulse and the new.
	for _, step := range []struct {
		needed bool
		write  func() error
	}{
		{now.enabled && !now.normal, func() error { return p.channel.SetEnabled(false) }},
		{newPeriod && now.duty > 0, func() error { return p.channel.SetDutyCycle(0) }},
		{newPeriod, func() error { return p.channel.SetPeriod(uint32(period)) }},
		{!now.normal, func() error { return p.channel.SetPolarity(true) }},
		{true, func() error { return p.channel.SetDutyCycle(uint32(width)) }},
		{!now.enabled || !now.normal, func() error { return p.channel.SetEnabled(true) }},
	} {
		if step.needed && err == nil {
			err = step.write()
		}
	}
	return err
}
