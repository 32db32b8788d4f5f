package gpio

import (
	"cmp"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio/gpiosim"
)

// Output returns the driver of a relay, an LED or a buzzer.
func Output() driver.Driver { return driver.Driver{Name: "output", Configure: configureOutput} }

// The states that `safe` can name. The first two are operations as well.
const (
	on   = "on"
	off  = "off"
	keep = "keep"
)

// usualLimit bounds a motion, and a pulse, where the file does not.
const usualLimit = 10 * time.Second

type outputConfig struct {
	pin       string
	activeLow bool
	moves     bool
	safe      string
	limit     time.Duration // the longest time out of the safe state; zero is none
}

func configureOutput(section conf.Node) driver.Spec {
	section.Only("driver", "pin", "kind", "active_low", "moves", "safe", "max_on", "max_off")
	var wiring driver.Wiring
	c := outputConfig{
		pin:       wiring.Pin(section.Need("pin", "11")),
		activeLow: section.Get("active_low").Flag(),
		moves:     cmp.Or(section.Get("kind").OneOf("relay", "led", "buzzer"), "relay") == "relay",
		safe:      cmp.Or(section.Get("safe").OneOf(on, off, keep), off),
	}
	if moves := section.Get("moves"); moves.Exists() {
		c.moves = moves.Flag()
	} else if c.moves && c.safe == on {
		section.Get("safe").Errorf("every stop would switch this relay on, and it may move something; " +
			"add `moves: false`, or `moves: true` if it is switching it off that lets something move, as with a brake")
	}
	c.readLimit(section)
	return driver.Spec{
		Wiring: wiring, Operations: c.operations(), Stop: c.describeStop(), NoSafeState: c.safe == keep,
		Readings: []driver.Reading{{Name: "on", Kind: driver.KindFlag, MaxAge: outputMaxAge}},
		New:      func(host driver.Host) driver.Device { return newOutput(c, host) },
		Attach: func(sim conf.Node, board *boardsim.Board, device string) driver.Attachment {
			sim.Only()
			return gpiosim.NewOutput(board, device, c.pin, c.activeLow)
		},
	}
}

// unsafe is the state that a stop ends. There is none under `keep`.
func (c *outputConfig) unsafe() string { return map[string]string{off: on, on: off}[c.safe] }

func (c *outputConfig) readLimit(section conf.Node) {
	if c.moves && c.safe != keep {
		c.limit = usualLimit
	}
	for _, state := range []string{on, off} {
		switch limit := section.Get("max_" + state); {
		case !limit.Exists():
		case state == c.unsafe():
			c.limit = limit.Duration(usualLimit)
		case c.safe == keep:
			limit.Errorf("max_%s would let go of what `safe: keep` holds; remove it, or use `safe: %s`", state, map[string]string{on: off, off: on}[state])
		default:
			limit.Errorf("%s is this output's safe state, which has no end; remove max_%[1]s, or limit the other state with max_%s", state, c.unsafe())
		}
	}
}

func (c *outputConfig) operations() []driver.Operation {
	effect := driver.Switches
	if c.moves {
		effect = driver.Moves // either way: a valve springs back, and a gripper lets go
	}
	operations := []driver.Operation{{Name: on, Effect: effect, Instant: true}, {Name: off, Effect: effect, Instant: true}}
	if c.safe == keep {
		return operations // it is a stop that ends a pulse, and this one's would not
	}
	return append(operations, driver.Operation{Name: "pulse", Effect: effect, Lasts: cmp.Or(c.limit, usualLimit)})
}

func (c *outputConfig) describeStop() string {
	if c.safe == keep {
		return "stays as it is, on or off"
	}
	return "switches " + c.safe + ", confirmed by reading the pin back"
}
