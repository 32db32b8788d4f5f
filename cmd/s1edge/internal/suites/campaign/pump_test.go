package campaign

import (
	"fmt"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/mqtt"
)

const (
	pumpPin    = "15"
	tankMaxAge = 300 * time.Millisecond
)

var pumpFamily = family{name: "pump", wired: []driver.Driver{gpio.Output(), mqtt.Driver()}, draw: drawPump, faults: []fault{
	{name: "lost publisher", family: "pump", do: func(s injection) {
		p, wait := s.device.(*pump), publishPeriod
		if p.garbled = s.chance(0.4); !p.garbled {
			p.retained, wait = true, tankMaxAge+staleDelay
		}
		s.dueIn(wait, "the tank's level is unknown")
	}},
}}

// A pump on a relay gives one dose from a tank, whose level comes over MQTT.
type pump struct {
	deviceState
	activeLow bool
	pulsed    bool // otherwise its action switches it on, waits, and switches it off
	dose      time.Duration

	*episode
	sim               *gpiosim.Output
	pin               int
	onPeriod          onPeriod
	conditionBroken   bool
	garbled, retained bool // what has become of the tank's messages
}

func drawPump(d random, _ bool) device {
	const readBack = 101 * time.Millisecond
	return &pump{
		deviceState: deviceState{name: "pump", faultTimeout: readBack, restWithin: time.Millisecond},
		activeLow:   d.chance(0.5), pulsed: d.chance(0.5), dose: d.millis(300, 1200),
	}
}

func (p *pump) parts(prefix string) parts {
	steps := fmt.Sprintf("pump.on, {wait: %s}, pump.off", p.dose)
	if p.pulsed {
		steps = fmt.Sprintf("{pump.pulse: {}, lasts: %s}", p.dose)
	}
	return parts{
		"devices": {
			fmt.Sprintf("pump: {driver: %soutput, pin: %s, active_low: %t, max_on: %s}", prefix, pumpPin, p.activeLow, 2*p.dose),
			fmt.Sprintf("tank: {driver: %smqtt, readings: {litres: {topic: tank, max_age: %s}}}", prefix, tankMaxAge),
		},
		"memory":     {"doses: 0"},
		"facts":      {"dosed: memory.doses > 0"},
		"interlocks": {"wet: tank.litres > 0"},
		"actions":    {fmt.Sprintf("dose: {when: tank.litres > 2, do: [%s], remember: {doses: 1}}", steps)},
		"sim":        {"tank: {tank: {payload: '9'}}"},
		"done":       {"dosed"},
	}
}

func (p *pump) publish() driver.Message {
	payload := "9"
	if p.garbled {
		payload = "nan"
	} else if p.conditionBroken {
		payload = "1"
	}
	return driver.Message{Topic: "tank", Payload: []byte(payload), Retained: p.retained}
}

func (p *pump) job() (pick, bool)         { return pick{action: "dose"}, p.sim.LongestOn() < p.dose }
func (p *pump) tier(action string) string { return map[string]string{"dose": "destructive"}[action] }
func (p *pump) permits(pick) bool         { return !p.conditionBroken }
func (p *pump) breakCondition()           { p.conditionBroken = true }
func (p *pump) moving() bool              { return p.sim.On() }
func (p *pump) inspect()                  { p.onPeriod.bound(p.episode, &p.deviceState, p.dose) }
func (p *pump) conclude()                 { p.inspect() }

func (p *pump) attach(e *episode, board *boardsim.Board, attached map[string]driver.Attachment) {
	p.episode, p.sim, p.pin = e, attached["pump"].(*gpiosim.Output), board.Number(pumpPin)
}

func (p *pump) judge(event boardsim.Event) bool {
	if event.Pin != p.pin {
		return false
	}
	on := (event.Level == 0) == p.activeLow
	if on {
		p.actuated(p, "power for the pump")
	}
	p.onPeriod.mark(p.episode, &p.deviceState, on)
	return true
}
