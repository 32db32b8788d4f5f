package gpio

import (
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/internal/emulation"
)

// Switch returns the driver of a button, a door switch, a bumper or a limit switch.
func Switch() driver.Driver { return driver.Driver{Name: "switch", Configure: configureSwitch} }

type switchConfig struct {
	pin            string
	pulledDown     bool
	normallyClosed bool
	debounce       time.Duration
}

func configureSwitch(section conf.Node) driver.Spec {
	section.Only("driver", "pin", "pull", "resistor", "normally_closed", "debounce")
	var wiring driver.Wiring
	usePin := wiring.PulledPin
	if section.Get("resistor").Flag() {
		usePin = wiring.Pin
	}
	c := switchConfig{
		pin:            usePin(section.Need("pin", "13")),
		pulledDown:     section.Get("pull").OneOf("up", "down") == "down",
		normallyClosed: section.Get("normally_closed").Flag(),
		debounce:       section.Get("debounce").Duration(50 * time.Millisecond),
	}
	return driver.Spec{
		Wiring: wiring, Stop: "nothing: it only reads", Attach: c.attach,
		Readings: []driver.Reading{{Name: "tripped", Kind: driver.KindFlag, MaxAge: switchMaxAge}},
		New: func(host driver.Host) driver.Device {
			return &contact{switchConfig: c, host: host, lock: semaphore.NewWeighted(1)}
		},
	}
}

// closedLevel is what the pin reads while the contact is closed.
func (c switchConfig) closedLevel() int {
	if c.pulledDown {
		return 1
	}
	return 0
}

func (c switchConfig) attach(sim conf.Node, board *boardsim.Board, _ string) driver.Attachment {
	sim.Only("tripped", "position", "trips_at")
	tripped := sim.Get("tripped").Flag()
	world := func() bool { return tripped }
	if sim.Get("position").Exists() || sim.Get("trips_at").Exists() {
		position := emulation.ReadValue(sim.Need("position", "{follows: wheels.forward_cm}"), board, 0)
		mark := sim.Need("trips_at", "200").NumberIn(-math.MaxFloat32, math.MaxFloat32, 0)
		world = func() bool { return position.Now() >= mark }
		if sim.Get("tripped").Exists() {
			sim.Get("tripped").Errorf("this switch is tripped by its position; remove `tripped`, or `position` and `trips_at`")
		}
	}
	return gpiosim.NewSwitch(board, gpiosim.Contact{Pin: c.pin, ClosedLevel: c.closedLevel(), NormallyClosed: c.normallyClosed}, world)
}
