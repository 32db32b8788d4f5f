package gpio

import (
	"context"
	"fmt"
	"time"

	gobot "gobot.io/x/gobot/v2/drivers/gpio"
	"golang.org/x/sync/semaphore"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

const (
	outputPeriod = 100 * time.Millisecond
	outputMaxAge = 500 * time.Millisecond
)

// An output is a relay, an LED or a buzzer. Gobot's relay driver serves all
// three, being the only one of its drivers that knows active-low.
type output struct {
	outputConfig
	host  driver.Host
	relay *gobot.RelayDriver

	lock   *semaphore.Weighted // keeps a write from following the stop that cancelled it
	expiry *time.Timer         // set while the limit is running; guarded by lock
}

func newOutput(c outputConfig, host driver.Host) *output {
	var options []any
	if c.activeLow {
		options = append(options, gobot.WithRelayInverted())
	}
	return &output{outputConfig: c, host: host, relay: gobot.NewRelayDriver(host.Header, c.pin, options...), lock: semaphore.NewWeighted(1)}
}

func (o *output) Connect(ctx context.Context) error { return o.Refresh(ctx) }

func (o *output) Watch(ctx context.Context) error {
	return poll.Every(ctx, outputPeriod, o.Refresh)
}

func (o *output) Refresh(ctx context.Context) error {
	if err := o.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.lock.Release(1)
	_, err := o.read()
	return err
}

// Enable ends whatever a crash or an on_stop step left behind.
func (o *output) Enable(ctx context.Context) error { return o.Stop(ctx) }

func (o *output) Stop(ctx context.Context) error {
	if o.safe == keep {
		// Even writing back what it reads would be wrong: a pin that nobody
		// drives may read as on.
		return o.Refresh(ctx)
	}
	if err := o.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.lock.Release(1)
	return o.makeSafe()
}

func (o *output) Do(ctx context.Context, operation string, _ driver.Args) error {
	state := operation
	if operation == "pulse" {
		state = o.unsafe()
	}
	if err := o.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.lock.Release(1)
	if state == o.safe {
		return o.makeSafe()
	}
	if o.limit > 0 && o.expiry == nil { // saying it again buys no more time
		o.startLimit(operation == "pulse")
	}
	return o.set(state)
}

// startLimit has the output made safe when its time is up. That is a fault if it
// cuts off a motion that nothing else was going to end, or the next `on` would
// simply carry on with it.
func (o *output) startLimit(expected bool) {
	var expiry *time.Timer
	expiry = time.AfterFunc(o.limit, func() {
		_ = o.lock.Acquire(context.Background(), 1) // only a context that ends makes it fail
		defer o.lock.Release(1)
		if o.expiry != expiry { // it was made safe while this waited for the lock
			return
		}
		if err := o.makeSafe(); err != nil {
			o.host.Fault(err)
		} else if o.moves && !expected {
			o.host.Fault(fmt.Errorf("it was %s for its limit of %s, and has been switched %s; no action did so in time, so use `pulse`, or raise max_%[1]s",
				o.unsafe(), o.limit, o.safe))
		}
	})
	o.expiry = expiry
}

func (o *output) makeSafe() error {
	err := o.set(o.safe)
	if err == nil && o.expiry != nil {
		o.expiry.Stop()
		o.expiry = nil
	}
	return err
}

// set switches the output, and confirms that from the pin.
func (o *output) set(state string) error {
	write := o.relay.Off
	if state == on {
		write = o.relay.On
	}
	if err := write(); err != nil {
		return fmt.Errorf("cannot switch it %s: %w", state, err)
	}
	found, err := o.read()
	if err == nil && found != state {
		return fmt.Errorf("it was switched %s, and pin %s reads back as %s; the pin may be shorted, overloaded or not set up as a GPIO, so cut the power and check it", state, o.pin, found)
	}
	return err
}

// read asks the pin, since Gobot only remembers what it last wrote.
func (o *output) read() (state string, err error) {
	level, err := o.host.Header.DigitalRead(o.pin)
	if err != nil {
		return "", fmt.Errorf("cannot read it back: %w", err)
	}
	if state = off; (level == 0) == o.activeLow {
		state = on
	}
	o.host.Report(driver.Sample{Name: "on", Value: driver.Flag(state == on)})
	return state, nil
}
