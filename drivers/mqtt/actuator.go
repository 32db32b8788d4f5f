package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

// askAfter is how long a device has to report by itself before it is asked. Asking at once
// would leave a second answer on its way, which could pass for the next command's.
const askAfter = 150 * time.Millisecond

// owedFor is how long that second answer is awaited once a device has been asked. It is due askAfter
// behind the first, but a device that reports only changes sends none.
const owedFor = 2 * askAfter

// An actuator is a sensor that takes commands, and confirms them from its readings.
type actuator struct {
	*sensor
	commands

	opening sync.Mutex
	link    driver.Link

	// These are under the sensor's mutex.
	sent    int  // the operations so far that can set it to work
	stopped int  // how many of them a confirmed stop, or a switch to its state, has followed
	vouched bool // a stop has been confirmed
	resting bool // it last reported what confirms the stop

	owedUntil time.Time // an answer to an earlier command may be on its way until then
}

// A doubtError is a fault after which, as after a restart, an earlier stop no longer counts.
type doubtError struct{ error }

func (doubtError) Is(target error) bool { return target == driver.ErrRestarted }

// open does not wait for the broker, so the link can come up over several attempts at a stop.
func (a *actuator) open() (link driver.Link, err error) {
	a.opening.Lock()
	defer a.opening.Unlock()
	if a.link == nil {
		a.link, err = a.host.Link(a.hear, a.linkChanged)
	}
	return a.link, err
}

func (a *actuator) linkChanged(lost error) {
	if lost != nil {
		a.lose(lost)
	}
	a.LinkChanged(lost)
}

// lose is silent until something rests on this instance: before that, Connect or Stop fails.
func (a *actuator) lose(why error) {
	a.mu.Lock()
	relied := a.connected || a.vouched
	a.resting = false
	a.mu.Unlock()
	if relied {
		a.host.Fault(doubtError{why})
	}
}

func (a *actuator) hear(message driver.Message) {
	if slices.ContainsFunc(a.states, func(r *readingState) bool { return slices.Contains(r.available, message.Topic) }) {
		if why := whyOffline(message); why != "" {
			a.lose(errors.New(why))
		}
	}
	a.receive(message)
	if err := a.startedUnasked(); err != nil {
		a.host.Fault(doubtError{err})
	}
}

// startedUnasked notices a device that leaves its stopped state with no command of ours to explain it.
func (a *actuator) startedUnasked() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	known := true
	for _, c := range a.stop.confirm {
		sample := a.sample(a.states[c.reading])
		if known = known && sample.Unknown == ""; sample.Unknown == "" && !c.heldBy(sample.Value, nil) {
			unasked := a.resting && a.sent == a.stopped && (a.connected || a.vouched)
			if a.resting = false; unasked {
				return fmt.Errorf("%s has become %s with no command from here; let nothing else switch it", sample.Name, sample.Value)
			}
			return nil
		}
	}
	a.resting = a.resting || known
	return nil
}

// Connect waits for the device to be online, asks for its state, and waits for that.
func (a *actuator) Connect(ctx context.Context) error {
	link, err := a.open()
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if err = link.Await(waiting); err == nil {
		err = a.until(waiting, a.online)
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if err := ask(ctx, link, a.states); err != nil {
		return err
	}
	return a.awaitFirst(ctx)
}

// online runs under the mutex.
func (a *actuator) online() error {
	if a.lost != nil {
		return a.lost
	}
	for _, r := range a.states {
		for _, topic := range r.available {
			if why, told := a.offline[topic]; !told {
				return fmt.Errorf("nothing has come on %s; check that the device publishes there, and that the broker's ACL lets this robot read it", topic)
			} else if why != "" {
				return errors.New(why)
			}
		}
	}
	return nil
}

// ask sends each of the readings' questions once.
func ask(ctx context.Context, link driver.Link, readings []*readingState) error {
	asked := map[[2]string]bool{}
	for _, r := range readings {
		if r.ask == nil {
			continue
		}
		if key := [2]string{r.ask.Topic, string(r.ask.Payload)}; !asked[key] {
			asked[key] = true
			if err := link.Publish(ctx, *r.ask); err != nil {
				return err
			}
		}
	}
	return nil
}

// until returns nil once unmet, which runs under the mutex, does. Otherwise it returns its last error when ctx is done.
func (a *actuator) until(ctx context.Context, unmet func() error) (err error) {
	deadline, _ := ctx.Deadline()
	_ = a.await(ctx, deadline, func() bool { err = unmet(); return err == nil })
	return err
}

// Enable stops a device that was found at work, so that every run starts from the same state.
func (a *actuator) Enable(ctx context.Context) error {
	a.mu.Lock()
	resting := a.resting
	a.mu.Unlock()
	if resting {
		return nil
	}
	err := a.Stop(ctx)
	return cmp.Or(ctx.Err(), err)
}

// Do sends an operation once, and only if the link is up now.
func (a *actuator) Do(ctx context.Context, operation string, args driver.Args) error {
	at := slices.IndexFunc(a.operations, func(c *command) bool { return c.Name == operation })
	if at < 0 {
		return fmt.Errorf("it cannot %s", operation)
	}
	c := a.operations[at]
	link, err := a.open()
	if owed := a.owed(); owed > 0 { // that answer could confirm the stop of this operation
		_ = poll.Sleep(ctx, owed) // ctx is tested next
	}
	a.mu.Lock()
	if err = cmp.Or(ctx.Err(), err, c.Check(args), a.online()); err == nil && c.Effect != driver.Observes {
		a.sent++
	}
	sent, began := a.sent, time.Now()
	a.mu.Unlock()
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if err := a.send(waiting, link, c, args); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s was not confirmed: %w", operation, err))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.Effect == driver.Switches && a.unconfirmed(a.stop, nil, began) == nil { // as a lamp's `off` does
		a.stopped, a.resting = max(a.stopped, sent), true
	}
	return nil
}

func (a *actuator) owed() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Until(a.owedUntil)
}

// Stop sends the stop, whatever the device was last heard to be.
func (a *actuator) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, usualTimeout)
	defer cancel()
	link, err := a.open()
	if err == nil {
		err = link.Await(ctx)
	}
	if err != nil {
		return err
	}
	a.mu.Lock()
	sent, began := a.sent, time.Now()
	a.mu.Unlock()
	if err := a.send(ctx, link, a.stop, nil); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err = a.unconfirmed(a.stop, nil, began); err == nil { // again, since from here on any other news is a fault
		a.stopped, a.vouched, a.resting = max(a.stopped, sent), true, true
	}
	return err
}

// send publishes a command, and waits until readings that arrive after it confirm it. ctx has a deadline.
func (a *actuator) send(ctx context.Context, link driver.Link, c *command, args driver.Args) error {
	began := time.Now()
	owes := a.owed() > 0 // then an older answer may confirm this, and leave its own on the way
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if owes {
			a.owedUntil = time.Now().Add(owedFor)
		}
	}()
	if err := link.Publish(ctx, c.message(args)); err != nil {
		return err
	}
	unconfirmed := func() error { return a.unconfirmed(c, args, began) }
	unasked, cancel := context.WithTimeout(ctx, askAfter)
	defer cancel()
	if err := a.until(unasked, unconfirmed); err == nil || ctx.Err() != nil {
		return err
	}
	// A device that was in that state already may have said nothing.
	var readings []*readingState
	for _, condition := range c.confirm {
		r := a.states[condition.reading]
		readings, owes = append(readings, r), owes || r.ask != nil
	}
	if err := ask(ctx, link, readings); err != nil {
		return err
	}
	return a.until(ctx, unconfirmed)
}

// unconfirmed says what a command that was sent at a time still lacks. It runs under the mutex.
func (a *actuator) unconfirmed(c *command, args driver.Args, sent time.Time) error {
	for _, condition := range c.confirm {
		r := a.states[condition.reading]
		switch sample := a.sample(r); {
		case sample.Unknown != "" && !sample.Awaited:
			return errors.New(sample.Unknown)
		case r.stored || !r.arrived.After(sent.Add(r.lag)):
			fix := "check the device, and that the broker's ACL lets this robot write " + c.topic.fill(args)
			if r.ask == nil {
				fix += "; if it reports only changes, give " + r.Name + " an `ask`"
			}
			return fmt.Errorf("it has not reported %s on %s since; %s", r.Name, r.topic, fix)
		case sample.Unknown != "":
			return errors.New(sample.Unknown)
		case !condition.heldBy(sample.Value, args):
			return fmt.Errorf("it reports that %s is %s, not %s; check the device", r.Name, sample.Value, condition.value.fill(args))
		}
	}
	return nil
}
