package boards

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"gobot.io/x/gobot/v2"
)

func (r fakeRoot) addPWMChip(name, device string) string {
	chip := "sys/class/pwm/" + name
	r.put(chip+"/export", "")
	must(r.T, os.Symlink("../../../"+device, filepath.Join(r.path, chip, "device")))
	return chip
}

func TestOpeningAPWMLeavesItAsItIs(t *testing.T) {
	for enable, want := range map[string]time.Duration{"0": 0, "1": 1500 * time.Microsecond} {
		root := newRoot(t, "Raspberry Pi 5 Model B")
		root.addPWMChip("pwmchip0", "1f0009c000.pwm") // the fan's
		chip := root.addPWMChip("pwmchip2", "1f00098000.pwm")
		files := map[string]string{"export": "", "pwm2/enable": enable, "pwm2/duty_cycle": "1500000", "pwm2/period": "20000000", "pwm2/polarity": "normal"}
		for name, text := range files {
			root.put(chip+"/"+name, text)
		}
		hardware := root.as("pi5")
		pwm, err := hardware.PWM(pinOf(t, hardware.board, "GPIO18"))
		must(t, err)
		if width, period, err := pwm.Pulse(); width != want || period != 20*time.Millisecond || err != nil {
			t.Errorf("with enable at %s, the pulse is %s in %s (%v)", enable, width, period, err)
		}
		for name, text := range files {
			if now := root.get(chip + "/" + name); now != text {
				t.Errorf("%s went from %q to %q", name, text, now)
			}
		}
		must(t, pwm.SetPulse(1200*time.Microsecond, 20*time.Millisecond))
		if duty, enabled := root.get(chip+"/pwm2/duty_cycle"), root.get(chip+"/pwm2/enable"); duty != "1200000" || enabled != "1" {
			t.Errorf("the duty is %s, and enable is %s", duty, enabled)
		}
	}
}

func TestANewPWMIsExportedAndWaitedFor(t *testing.T) {
	for want, access := range map[string]func(sinceExport time.Duration) error{
		"": func(since time.Duration) error {
			if since < udevDeadline/2 {
				return syscall.EACCES
			}
			return nil
		},
		"usermod -aG gpio":              func(time.Duration) error { return syscall.EACCES },
		"a kernel driver has channel 1": func(time.Duration) error { return syscall.ENOENT },
	} {
		synctest.Test(t, func(t *testing.T) {
			root := newRoot(t, pi4Model)
			export, began := root.addPWMChip("pwmchip0", "fe20c000.pwm")+"/export", time.Now()
			hardware := root.as("pi4")
			hardware.mayWrite = func(path string) error {
				switch {
				case filepath.Base(path) == "export":
					return nil
				case root.get(export) != "1":
					return syscall.ENOENT
				}
				return access(time.Since(began))
			}
			if _, err := hardware.PWM(pinOf(t, hardware.board, "GPIO19")); want == "" {
				must(t, err)
			} else {
				wantError(t, err, want)
			}
		})
	}
}

func TestAMissingPWMNamesItsOverlay(t *testing.T) {
	hardware := newRoot(t, pi4Model).as("pi4")
	for pin, line := range map[string]string{"GPIO18": "`dtoverlay=pwm-2chan`", "GPIO12": "`dtoverlay=pwm-2chan,pin=12,func=4,pin2=13,func2=4`"} {
		_, err := hardware.PWM(pinOf(t, hardware.board, pin))
		wantError(t, err, line, "config.txt")
	}
}

// A fakeChannel refuses what the kernel refuses, and notes what each write puts out.
type fakeChannel struct {
	gobot.PWMPinner
	pwmState
	outputs []pwmState
}

// share is how much of the time the pin is high.
func (s pwmState) share() float64 {
	if !s.enabled {
		return 0
	}
	if !s.normal {
		s.duty = s.period - s.duty
	}
	return float64(s.duty) / float64(s.period)
}

func (c *fakeChannel) change(change func(*pwmState)) error {
	next := c.pwmState
	if change(&next); next.period == 0 || next.duty > next.period || next.enabled && next.normal != c.normal {
		return syscall.EINVAL
	}
	c.pwmState, c.outputs = next, append(c.outputs, next)
	return nil
}

func (c *fakeChannel) Enabled() (bool, error)     { return c.enabled, nil }
func (c *fakeChannel) Polarity() (bool, error)    { return c.normal, nil }
func (c *fakeChannel) DutyCycle() (uint32, error) { return c.duty, nil }
func (c *fakeChannel) Period() (uint32, error)    { return c.period, nil }

func (c *fakeChannel) SetEnabled(to bool) error {
	return c.change(func(s *pwmState) { s.enabled = to })
}

func (c *fakeChannel) SetPolarity(to bool) error {
	return c.change(func(s *pwmState) { s.normal = to })
}

func (c *fakeChannel) SetDutyCycle(to uint32) error {
	return c.change(func(s *pwmState) { s.duty = to })
}

func (c *fakeChannel) SetPeriod(to uint32) error {
	return c.change(func(s *pwmState) { s.period = to })
}

func TestSetPulsePutsOutNothingButTheNewPulse(t *testing.T) {
	const ms = uint32(time.Millisecond)
	leftovers := []pwmState{{normal: true}, {}}
	for _, enabled := range []bool{false, true} {
		for _, normal := range []bool{false, true} {
			leftovers = append(leftovers, pwmState{enabled, normal, 2 * ms, 20 * ms}, pwmState{enabled, normal, ms * 9 / 10, 20 * ms}, pwmState{enabled, normal, ms, ms})
		}
	}
	for _, leftover := range leftovers {
		for _, want := range []pwmState{{true, true, 0, ms}, {true, true, ms / 4, ms}, {true, true, ms, 20 * ms}} {
			channel := &fakeChannel{pwmState: leftover}
			pwm := &sysfsPWM{channel: channel}
			if width, _, _ := pwm.Pulse(); leftover.period > 0 && float64(width)/float64(leftover.period) != leftover.share() {
				t.Errorf("%+v reads as a pulse of %s", leftover, width)
			}
			if err := pwm.SetPulse(time.Duration(want.duty), time.Duration(want.period)); err != nil || channel.pwmState != want {
				t.Errorf("from %+v it came to %+v (%v), want %+v", leftover, channel.pwmState, err, want)
			}
			for _, output := range channel.outputs {
				if output != want && output.share() > 0 {
					t.Errorf("from %+v to %+v, it put out %+v", leftover, want, output)
				}
			}
		}
	}
}

func TestAnImpossiblePulseWritesNothing(t *testing.T) {
	channel := &fakeChannel{}
	for _, pulse := range [][2]time.Duration{{-1, time.Second}, {2, 1}, {0, 0}, {0, time.Minute}} {
		wantError(t, (&sysfsPWM{channel: channel}).SetPulse(pulse[0], pulse[1]), "cannot put out")
	}
	if len(channel.outputs) > 0 {
		t.Errorf("it put out %+v", channel.outputs)
	}
}

func TestAJetsonsPulseIsReadAsItsKernelRoundsIt(t *testing.T) {
	root := newRoot(t, "NVIDIA Jetson Nano Developer Kit", "nvidia,jetson-nano")
	channel := root.addPWMChip("pwmchip0", "7000a000.pwm") + "/pwm0/"
	for name, text := range map[string]string{"enable": "1", "period": "20000000", "polarity": "normal"} {
		root.put(channel+name, text)
	}
	hardware := root.as("jetson-nano")
	pwm, err := hardware.PWM(pinOf(t, hardware.board, "32"))
	must(t, err)
	for asked, steps := range map[string]time.Duration{"0": 0, "1500000": 19, "1523437": 19, "1523438": 20, "20000000": 256} {
		root.put(channel+"duty_cycle", asked)
		if width, _, err := pwm.Pulse(); width != steps*78125 || err != nil {
			t.Errorf("%s ns is read as %s (%v), not %d steps", asked, width, err, steps)
		}
	}
}
