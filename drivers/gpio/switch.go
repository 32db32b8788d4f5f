package gpio

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/poll"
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

const (
	samplePeriod = 5 * time.Millisecond
	// A report costs far more than a sample, since it has every interlock checked.
	reportPeriod = 50 * time.Millisecond
	switchMaxAge = 300 * time.Millisecond
)

// A contact is a switch. Its debouncing is one-sided: the first sample that finds
// it tripped counts, and it is clear only once it has stayed so. Gobot's button
// driver has no debouncing, and tells of changes through events that can block.
type contact struct {
	switchConfig
	host driver.Host

	lock       *semaphore.Weighted // guards the rest
	tripped    bool
	clearSince time.Time // zero if the last sample found it tripped
	reportedAt time.Time
}

func (c *contact) Connect(ctx context.Context) error {
	pull := boards.PulledUp
	if c.pulledDown {
		pull = boards.PulledDown
	}
	if err := c.host.Header.Input(c.pin, pull); err != nil {
		return fmt.Errorf("cannot make its pin an input: %w", err)
	}
	time.Sleep(samplePeriod) // the weak pull has a cable to charge
	return c.Refresh(ctx)
}

func (c *contact) Watch(ctx context.Context) error {
	return poll.Every(ctx, samplePeriod, func(ctx context.Context) error {
		c.host.Rest.Nap(ctx, switchMaxAge/3)
		return c.sample(ctx, reportPeriod)
	})
}

func (c *contact) Refresh(ctx context.Context) error { return c.sample(ctx, 0) }

// sample reads the pin. It reports a change, and no change if the last report is that old.
func (c *contact) sample(ctx context.Context, repeatAfter time.Duration) error {
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.lock.Release(1)
	level, err := c.host.Header.DigitalRead(c.pin)
	if err != nil {
		return fmt.Errorf("cannot read it: %w", err)
	}
	now, before := time.Now(), c.tripped
	if closed := level == c.closedLevel(); closed != c.normallyClosed {
		c.tripped, c.clearSince = true, time.Time{}
	} else if c.clearSince.IsZero() {
		c.clearSince = now
	} else if now.Sub(c.clearSince) >= c.debounce {
		c.tripped = false
	}
	if c.tripped != before || now.Sub(c.reportedAt) >= repeatAfter {
		c.reportedAt = now
		c.host.Report(driver.Sample{Name: "tripped", Value: driver.Flag(c.tripped)})
	}
	return nil
}

func (c *contact) Enable(context.Context) error { return nil }

func (c *contact) Stop(context.Context) error { return nil }

func (c *contact) Do(_ context.Context, operation string, _ driver.Args) error {
	return fmt.Errorf("a switch only reads, and cannot %s", operation)
}
