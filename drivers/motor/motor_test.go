package motor_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/motor"
	"s1edge/drivers/motor/motorsim"
)

const wheels = `device: {left: {pwm: 12, in1: 16, in2: 18}, right: {pwm: 35, in1: 29, in2: 31, reversed: true},
  standby: 22, max_speed: 80, ramp: 400ms}`

type rig struct {
	*testing.T
	spec   driver.Spec
	board  *boardsim.Board
	wheels *motorsim.Drive
	duties atomic.Value // as last reported
	faults chan error
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		doc := testkit.Parse(wheels)
		r := &rig{T: t, spec: motor.Drive().Configure(doc.Root().Get("device")), board: testkit.Board("pi4"), faults: make(chan error, 1)}
		r.wheels = r.spec.Attach(doc.Root().Get("sim"), r.board, "wheels").(*motorsim.Drive)
		r.must(doc.Err())
		test(r)
	})
}

func (r *rig) must(err error) { r.Helper(); testkit.Must(r.T, err) }

func (r *rig) open(hardware boards.Hardware) driver.Device {
	return r.spec.New(driver.Host{
		Header: boards.NewHeader(r.board.Board, hardware), Fault: func(err error) { r.faults <- err },
		Report: func(samples ...driver.Sample) { r.duties.Store(fmt.Sprint(samples[0].Value, " ", samples[1].Value)) },
	})
}

func (r *rig) move(d driver.Device, operation string, speed float64, wait time.Duration) {
	r.Helper()
	r.must(d.Do(r.Context(), operation, driver.Args{"speed": driver.Number(speed), "left": driver.Number(speed), "right": driver.Number(0)}))
	time.Sleep(wait)
}

// pins shows each side's pulse, in1 and in2, then standby.
func (r *rig) pins() string {
	level := func(pin string) int { level, _ := r.board.Output(pin); return level }
	left, _ := r.board.Pulse("12")
	right, _ := r.board.Pulse("35")
	return fmt.Sprint(left.Microseconds(), level("16"), level("18"), right.Microseconds(), level("29"), level("31"), level("22"))
}

const allOff = "0 0 0 0 0 0 0"

func TestEachMoveReachesThePinsAndTheWorld(t *testing.T) {
	for _, c := range []struct {
		operation    string
		speed        float64
		pins, duties string
		cm, degrees  float64 // in a second
	}{
		{"drive", 80, "800 1 0 800 0 1 1", "80 80", 48, 0},
		{"drive", -40, "400 0 1 400 1 0 1", "-40 -40", -24, 0},
		{"turn", 20, "200 0 1 200 0 1 1", "-20 20", 0, 92},
		{"steer", 20, "200 1 0 0 0 0 1", "20 0", 6, -46},
	} {
		withRig(t, func(r *rig) {
			world := func() (cm, degrees float64) {
				cm, _ = r.board.Quantity("wheels.forward_cm")
				degrees, _ = r.board.Quantity("wheels.heading_deg")
				return cm, degrees
			}
			d := r.open(r.board.NewProcess())
			r.move(d, c.operation, c.speed, time.Second)
			cm0, degrees0 := world()
			time.Sleep(time.Second)
			cm, degrees := world()
			r.must(d.Refresh(r.Context()))
			if r.pins() != c.pins || r.duties.Load() != c.duties || math.Abs(cm-cm0-c.cm) > 0.5 || math.Abs(degrees-degrees0-c.degrees) > 0.5 {
				r.Errorf("%v: pins %s, duties %s, %.1f cm, %.1f°", c, r.pins(), r.duties.Load(), cm-cm0, degrees-degrees0)
			}
			if r.must(d.Stop(r.Context())); r.pins() != allOff {
				r.Errorf("after a stop the pins are %s", r.pins())
			}
		})
	}
}

func TestSpeedRampsUpAndDirectionChangesOnlyWithoutDuty(t *testing.T) {
	withRig(t, func(r *rig) {
		d := r.open(r.board.NewProcess())
		r.move(d, "drive", 80, 210*time.Millisecond) // the reversal comes in mid-ramp, with no stop
		r.move(d, "drive", -80, time.Second)
		var last boardsim.Event // of the left PWM
		levels := map[int]int{}
		for _, event := range r.board.Events() {
			switch event.Pin {
			case 12:
				if rise := event.Width - last.Width; rise > 45*time.Microsecond || rise > 0 && last.Width > 0 && event.At.Sub(last.At) < 20*time.Millisecond {
					r.Errorf("the pulse went from %s to %s in %s", last.Width, event.Width, event.At.Sub(last.At))
				}
				last = event
			case 16, 18:
				if event.Level != levels[event.Pin] && last.Width > 0 {
					r.Errorf("pin %d changed under a pulse of %s", event.Pin, last.Width)
				}
				levels[event.Pin] = event.Level
			}
		}
		if r.pins() != "800 0 1 800 1 0 1" {
			r.Errorf("the pins are %s", r.pins())
		}
	})
}

func TestAStopEndsARampThatNobodyCancelled(t *testing.T) {
	withRig(t, func(r *rig) {
		d := r.open(r.board.NewProcess())
		r.move(d, "drive", 80, 110*time.Millisecond)
		began := time.Now()
		r.must(d.Stop(r.Context()))
		took := time.Since(began)
		if time.Sleep(time.Second); took != 0 || r.pins() != allOff {
			r.Errorf("the stop took %s, and the pins are %s", took, r.pins())
		}
	})
}

func TestALeftoverDutyNeverResumes(t *testing.T) {
	withRig(t, func(r *rig) {
		crashed := r.board.NewProcess()
		r.move(r.open(crashed), "drive", 80, time.Second)
		crashed.Kill()
		// As under strict_gpiod: the GPIOs fall back, and the PWM runs on.
		kernel := boards.NewHeader(r.board.Board, r.board.NewProcess())
		for _, pin := range []string{"16", "18", "29", "31", "22"} {
			r.must(kernel.DigitalWrite(pin, 0))
		}
		r.must(kernel.Close())
		r.board.Observe(func(boardsim.Event) {
			if left, right := r.wheels.Power(); max(left, right) > 0.1 {
				r.Errorf("the pins are %s", r.pins())
			}
		})
		d := r.open(r.board.NewProcess())
		if r.must(d.Connect(r.Context())); r.pins() != "800 0 0 800 0 0 0" {
			r.Errorf("Connect left the pins at %s", r.pins())
		}
		if r.must(d.Enable(r.Context())); r.pins() != allOff {
			r.Errorf("Enable left the pins at %s", r.pins())
		}
		r.move(d, "drive", 10, time.Second)
	})
}

// failingHardware is a board on which one pin cannot be changed, and need not say so.
type failingHardware struct {
	*boardsim.Process
	pin int
	err error
}

type failingPin struct {
	boards.Line
	boards.PWM
	err error
}

func (p failingPin) Write(int) error                   { return p.err }
func (p failingPin) SetPulse(_, _ time.Duration) error { return p.err }

func (d failingHardware) Line(pin boards.Pin, mode boards.Mode) (boards.Line, error) {
	if pin.Number != d.pin {
		return d.Process.Line(pin, mode)
	}
	line, err := d.Process.Line(pin, boards.AsItIs)
	return failingPin{Line: line, err: d.err}, err
}

func (d failingHardware) PWM(pin boards.Pin) (boards.PWM, error) {
	pwm, err := d.Process.PWM(pin)
	if pin.Number == d.pin {
		pwm = failingPin{PWM: pwm, err: d.err}
	}
	return pwm, err
}

func TestAStopTriesEveryPinAndOwnsUpToOneThatFails(t *testing.T) {
	for pin, want := range map[int]string{
		22: "0 0 0 0 0 0 1", 12: "800 0 0 0 0 0 0", 35: "0 0 0 800 0 0 0", 16: "0 1 0 0 0 0 0", 31: "0 0 0 0 0 1 0",
	} {
		for _, failure := range []error{nil, errors.New("input/output error")} {
			withRig(t, func(r *rig) {
				crashed := r.board.NewProcess()
				r.move(r.open(crashed), "drive", 80, time.Second)
				crashed.Kill()
				if err := r.open(failingHardware{r.board.NewProcess(), pin, failure}).Stop(r.Context()); err == nil || r.pins() != want || r.wheels.Powered() {
					r.Errorf("with pin %d deaf (%v), Stop returned %v and left %s", pin, failure, err, r.pins())
				}
			})
		}
	}
}

func TestADirectionPinThatStaysLowGetsNoPower(t *testing.T) {
	withRig(t, func(r *rig) {
		err := r.open(failingHardware{r.board.NewProcess(), 31, nil}).Do(r.Context(), "drive", driver.Args{"speed": driver.Number(80)})
		if time.Sleep(time.Second); !strings.Contains(fmt.Sprint(err), "pin 31 was set to 1") || r.wheels.ForwardCM() != 0 {
			r.Errorf("Do returned %v, and it is %s", err, r.wheels.World())
		}
	})
}

func TestAFailureInMidRampIsAFault(t *testing.T) {
	withRig(t, func(r *rig) {
		r.move(r.open(r.board.NewProcess()), "drive", 80, 50*time.Millisecond)
		r.board.Fail(errors.New("gone"))
		if err := <-r.faults; !strings.Contains(err.Error(), "cannot set its speed: gone") {
			r.Error(err)
		}
	})
}

func TestEveryMoveIsCappedAndBounded(t *testing.T) {
	one := motor.Motor().Configure(testkit.Parse("{pwm: 12, in1: 16, in2: 18, max_speed: 80}").Root())
	two := motor.Drive().Configure(testkit.Parse(wheels).Root().Get("device"))
	for _, operation := range append(one.Operations, two.Operations...) {
		for _, arg := range operation.Args {
			if operation.Effect != driver.Moves || operation.Lasts != 3*time.Second || arg.Min != -80 || arg.Max != 80 {
				t.Errorf("%+v", operation)
			}
		}
	}
}

func TestMistakesComeWithAFix(t *testing.T) {
	for _, c := range []struct {
		driver     driver.Driver
		file, want string
	}{
		{motor.Motor(), "{pwm: 12, in1: 16}", "add `in2: 18`"},
		{motor.Motor(), "{pwm: 12, in1: 16, in2: 18, max_speed: 255}", "from 1 to 100"},
		{motor.Motor(), "{pwm: 12, in1: 16, in2: 18, reverse: true}", `did you mean "reversed"?`},
		{motor.Drive(), "{left: {pwm: 12, in1: 16, in2: 18}}", "add `right: {pwm: 35"},
	} {
		doc := testkit.Parse(c.file)
		c.driver.Configure(doc.Root())
		if err := doc.Err(); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: %v", c.file, err)
		}
	}
}
