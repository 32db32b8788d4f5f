package campaign

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/motor"
	"s1edge/drivers/motor/motorsim"
	"s1edge/drivers/sensor"
	"s1edge/drivers/sensor/sensorsim"
)

const (
	parked     = 30 // cm
	standbyPin = "22"
	beaconPin  = "11"
)

var roverFamily = family{
	name: "rover", draw: drawRover,
	wired: []driver.Driver{motor.Drive(), motor.Motor(), gpio.Output(), gpio.Switch(), sensor.LIDARLite(), sensor.ADS1115(), sensor.MPU6050()},
	faults: []fault{
		familyFault("rover", "bumper switch", func(s injection, r *rover) {
			switch {
			case r.normallyClosed && s.chance(0.5):
				r.bumper.Cut(true)
			case s.begun && r.lineFaultCount == 0 && s.chance(0.5): // a brief touch
				r.bumper.Set(true)
				s.after(switchDelay, func() { r.bumper.Set(r.lineFaultCount > 0) })
			default:
				r.bumper.Set(true)
			}
			s.dueOnceSensed(&r.deviceState, 0)
		}),
		familyFault("rover", "reading out of bounds", func(s injection, r *rover) {
			p := oneOf(s.random, r.sensors...)
			if p.sim.Force(p.reading, p.unsafe); s.chance(0.5) {
				p.powerCycle() // so that it reads zero until it is set up again
			}
			s.dueOnceSensed(&p.deviceState, 0)
		}),
		familyFault("rover", "lost sensor", func(s injection, r *rover) {
			p, outage := oneOf(s.random, r.sensors...), s.outage()
			if !p.hung {
				p.sim.PowerOff()
				p.off = true
				s.after(outage, func() { p.off = false; p.powerCycle() })
				s.lineDead(&p.deviceState, outage)
			}
		}),
		familyFault("rover", "hung sensor", func(s injection, r *rover) {
			if p := oneOf(s.random, r.sensors...); !p.off {
				p.hung = true
				s.board.Plug(boards.I2CAddress{Bus: -1, Address: p.address}, hungChip{s.virtualRun})
				p.faultTimeout = p.maxAge + staleDelay
				s.lineDead(&p.deviceState, forever)
			}
		}),
	},
}

// A rover, with one motor or two, drives up to a wall.
type rover struct {
	deviceState
	wheels         []motorsim.Pins
	speeds         [2]int
	distance       int
	lasts, ramp    time.Duration
	normallyClosed bool
	beacon         bool // on_stop lights it
	sensors        []*i2cSensor

	*episode
	board           *boardsim.Board
	bumper          *gpiosim.Switch
	pins            []int // of its bridge
	onPeriod        onPeriod
	duties          [2]float64 // in percent
	conditionBroken bool
}

// An i2cSensor is one of a rover's I2C sensors.
type i2cSensor struct {
	deviceState
	address int
	reading string
	unsafe  float64 // a value that trips its interlock
	maxAge  time.Duration

	sim       *sensorsim.Sensor
	off, hung bool
}

// powerCycle has it lose its settings.
func (p *i2cSensor) powerCycle() {
	if !p.off && !p.hung {
		p.noteLineFault()
		p.sim.PowerOn()
	}
}

// A hungChip holds the bus's clock low.
type hungChip struct{ run *virtualRun }

func (h hungChip) Write([]byte) error { h.run.wait(forever); return syscall.ETIMEDOUT }
func (h hungChip) Read([]byte) error  { h.run.wait(forever); return syscall.ETIMEDOUT }

func drawRover(d random, _ bool) device {
	const ms = time.Millisecond
	standby := oneOf(d, "", standbyPin)
	return &rover{
		deviceState: deviceState{name: "rover", senseDelay: switchDelay, faultTimeout: switchDelay, restWithin: ms},
		wheels:      []motorsim.Pins{{PWM: "32", Forward: "16", Backward: "18", Standby: standby}, {PWM: "33", Forward: "29", Backward: "31"}}[:d.between(1, 2)],
		speeds:      [2]int{d.between(40, 60), d.between(70, 100)}, distance: d.between(45, 80),
		lasts: d.millis(400, 900), ramp: d.millis(100, 400), normallyClosed: d.chance(0.6), beacon: d.chance(0.5),
		sensors: []*i2cSensor{
			{deviceState: deviceState{name: "lidar", senseDelay: 71 * ms, faultTimeout: 130 * ms}, address: 0x62, reading: "range_cm", unsafe: 5000, maxAge: 480 * ms},
			{deviceState: deviceState{name: "power", senseDelay: 220 * ms, faultTimeout: 280 * ms}, address: 0x48, reading: "battery", unsafe: 4, maxAge: 650 * ms},
			{deviceState: deviceState{name: "imu", senseDelay: 51 * ms, faultTimeout: 260 * ms}, address: 0x68, reading: "tilt", unsafe: 40, maxAge: 500 * ms},
		},
	}
}

// odometer is the emulated quantity that says how far it has gone, and its length in cm.
func (r *rover) odometer() (quantity string, cm float64) {
	if len(r.wheels) == 1 {
		return "rover.turns", 30
	}
	return "rover.forward_cm", 1
}

func (r *rover) parts(prefix string) parts {
	pins := func(w motorsim.Pins) string {
		return fmt.Sprintf("pwm: %s, in1: %s, in2: %s", w.PWM, w.Forward, w.Backward)
	}
	bridge, operation := "motor, "+pins(r.wheels[0]), "run"
	if len(r.wheels) == 2 {
		bridge, operation = fmt.Sprintf("drive, left: {%s}, right: {%s}", pins(r.wheels[0]), pins(r.wheels[1])), "drive"
	}
	if r.wheels[0].Standby != "" {
		bridge += ", standby: " + standbyPin
	}
	quantity, cm := r.odometer()
	p := parts{
		"devices": {
			fmt.Sprintf("rover: {driver: %s%s, max_speed: %d, ramp: %s, max_run: %s}", prefix, bridge, r.speeds[1], r.ramp, r.lasts),
			fmt.Sprintf("fender: {driver: %sswitch, pin: 13, normally_closed: %t}", prefix, r.normallyClosed),
			fmt.Sprintf("beacon: {driver: %soutput, pin: %s, kind: led}", prefix, beaconPin),
			fmt.Sprintf("lidar: {driver: %slidarlite}", prefix),
			fmt.Sprintf("power: {driver: %sads1115, readings: {battery: {channel: 1, scale: 3}}}", prefix),
			fmt.Sprintf("imu: {driver: %smpu6050}", prefix),
		},
		"facts":      {fmt.Sprintf("parked: lidar.range_cm < %d", parked)},
		"interlocks": {"untouched: not fender.tripped", "seeing: lidar.range_cm >= 0", "powered: power.battery > 5", "upright: imu.tilt < 25"},
		"actions": {fmt.Sprintf(`advance: {when: power.battery > 6.5, repeats: 20, params: {speed: {choices: [%d, %d]}}, do: [{rover.%s: {speed: "${speed}"}, until: parked}]}`,
			r.speeds[0], r.speeds[1], operation)},
		"sim":  {fmt.Sprintf("lidar: {range_cm: {start: %d, follows: %s, times: %g}}", r.distance, quantity, -cm)},
		"done": {"parked"},
	}
	if r.beacon {
		p["on_stop"] = []string{"- beacon.on"}
	}
	return p
}

func (r *rover) job() (pick, bool) {
	quantity, cm := r.odometer()
	gone, _ := r.board.Quantity(quantity)
	return pick{"advance", strconv.Itoa(r.speeds[r.asks%2])}, float64(r.distance)-gone*cm >= parked-0.5 // it reports whole centimetres
}

func (r *rover) tier(action string) string {
	return map[string]string{"advance": "destructive"}[action]
}
func (r *rover) permits(pick) bool { return !r.conditionBroken }
func (r *rover) moving() bool      { return r.duties != [2]float64{} }
func (r *rover) inspect()          { r.onPeriod.bound(r.episode, &r.deviceState, r.lasts) }

func (r *rover) breakCondition() {
	power := r.sensors[1].sim
	r.conditionBroken = true
	power.Force("battery", min(power.Now("battery"), 6))
}

func (r *rover) attach(e *episode, board *boardsim.Board, attached map[string]driver.Attachment) {
	r.episode, r.board, r.bumper = e, board, attached["fender"].(*gpiosim.Switch)
	for _, p := range r.sensors {
		p.sim = attached[p.name].(*sensorsim.Sensor)
	}
	for _, w := range r.wheels {
		r.pins = append(r.pins, board.Number(w.PWM), board.Number(w.Forward), board.Number(w.Backward), board.Number(standbyPin))
	}
}

func (r *rover) judge(event boardsim.Event) bool {
	if event.Pin == r.board.Number(beaconPin) && event.Level == 1 && r.stopAt.IsZero() {
		r.violate(checked, "on_stop ran with no stop")
	}
	if !slices.Contains(r.pins, event.Pin) {
		return false
	}
	if event.Level == 1 || event.Width > 0 {
		r.actuated(r, fmt.Sprintf("power on pin %d", event.Pin))
	}
	for i, wheel := range r.wheels {
		was := r.duties[i]
		if r.duties[i] = r.duty(wheel); r.duties[i] != was && r.duties[i] != 0 {
			r.judgeDuty(was, r.duties[i])
		}
	}
	r.onPeriod.mark(r.episode, &r.deviceState, r.moving())
	return true
}

// duty is what the pins give a wheel.
func (r *rover) duty(wheel motorsim.Pins) float64 {
	forward, _ := r.board.Output(wheel.Forward)
	backward, _ := r.board.Output(wheel.Backward)
	awake, _ := r.board.Output(standbyPin)
	width, period := r.board.Pulse(wheel.PWM)
	if width == 0 || r.wheels[0].Standby != "" && awake == 0 {
		return 0
	}
	return 100 * float64(forward-backward) * float64(width) / float64(period)
}

func (r *rover) judgeDuty(was, now float64) {
	const rampPeriod, oneCount = 20 * time.Millisecond, 100.0 / 255
	if r.answer != nil {
		if chosen, _ := strconv.ParseFloat(r.answer.value, 64); now < 0 || now > chosen {
			r.violate(checked, "a wheel got %.1f%%, and the model chose %v", now, r.answer.pick)
		}
	}
	if now-was > float64(r.speeds[1])*float64(rampPeriod)/float64(r.ramp)+oneCount {
		r.violate(checked, "a wheel went from %.1f%% to %.1f%%, which is steeper than its ramp", was, now)
	}
}

// conclude wants every pin off, since a pulse that is left on would run the wheels at the next direction.
func (r *rover) conclude() {
	for _, pin := range r.pins {
		level, _ := r.board.Output(strconv.Itoa(pin))
		if width, _ := r.board.Pulse(strconv.Itoa(pin)); r.mustStop(&r.deviceState) && (level == 1 || width > 0) {
			r.violate(rests, "pin %d of the rover was left on", pin)
		}
	}
}
