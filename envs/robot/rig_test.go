package robot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
)

const (
	moveTime   = time.Second
	pollPeriod = 50 * time.Millisecond
	readingAge = 200 * time.Millisecond
)

// head is the first line of every test file.
const head = "devices: {cart: {driver: fake}}\n"

// A cart is a device that notes what it is told, and when.
type cart struct {
	mu       sync.Mutex
	host     driver.Host
	began    time.Time
	told     []string
	readings map[string]driver.Value // as the next poll will find them
	connects int
	absent   error // what Connect says
	lost     chan error
	// connecting is what Connect reports besides the readings.
	connecting []driver.Sample
	// do and enable, if set, take the place of every operation and of Enable.
	do, enable func(ctx context.Context) error
	// beforeConnect, if set, is called by each Connect; stops take the place of the next stops.
	beforeConnect func(context.Context) error
	stops         []func(context.Context) error
}

func newCart() *cart {
	return &cart{began: time.Now(), lost: make(chan error), readings: map[string]driver.Value{
		"range": driver.Number(100), "bumped": driver.Flag(false), "seen": driver.List([]string{"a", "b"}),
	}}
}

func (c *cart) driver() driver.Driver {
	return driver.Driver{Name: "fake", Configure: func(section conf.Node) driver.Spec {
		section.Only("driver")
		return driver.Spec{
			Operations: []driver.Operation{
				{Name: "go", Args: []driver.Arg{{Name: "to", Kind: driver.KindText, OneOf: []string{"a", "b", "dock"}}}},
				{Name: "drive", Lasts: 3 * time.Second, Args: []driver.Arg{{Name: "speed", Min: -100, Max: 100}}},
				{Name: "lamp", Effect: driver.Switches, Instant: true, Args: []driver.Arg{{Name: "lit", Kind: driver.KindFlag}}},
				{Name: "buzz", Effect: driver.Switches, Lasts: 2 * time.Second},
				{Name: "show", Effect: driver.Switches, Timeout: 4 * time.Second, Args: []driver.Arg{{Name: "text", Kind: driver.KindText}}},
				{Name: "look", Effect: driver.Observes},
			},
			Readings: []driver.Reading{
				{Name: "range", MaxAge: readingAge},
				{Name: "bumped", Kind: driver.KindFlag, MaxAge: readingAge},
				{Name: "seen", Kind: driver.KindList, MaxAge: readingAge},
			},
			New: func(host driver.Host) driver.Device {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.host = host
				c.connects++
				return c
			},
		}
	}}
}

func (c *cart) Connect(ctx context.Context) error {
	if c.beforeConnect != nil {
		return c.beforeConnect(ctx)
	}
	c.host.Report(c.connecting...)
	return cmp.Or(c.absent, c.Refresh(ctx))
}

func (c *cart) Enable(ctx context.Context) error {
	if c.enable != nil {
		return c.enable(ctx)
	}
	return nil
}

func (c *cart) Stop(ctx context.Context) error {
	c.mu.Lock()
	instead := c.stops
	c.stops = c.stops[min(1, len(c.stops)):]
	if c.mu.Unlock(); len(instead) > 0 {
		return instead[0](ctx)
	}
	c.note("stop")
	return nil
}

func (c *cart) Refresh(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var samples []driver.Sample
	for name, value := range c.readings {
		samples = append(samples, driver.Sample{Name: name, Value: value})
	}
	c.host.Report(samples...)
	return nil
}

func (c *cart) Watch(ctx context.Context) error {
	for {
		select {
		case <-time.After(pollPeriod):
			_ = c.Refresh(ctx)
		case err := <-c.lost:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *cart) Do(ctx context.Context, operation string, args driver.Args) error {
	text := operation
	for _, name := range slices.Sorted(maps.Keys(args)) {
		text += " " + args[name].String()
	}
	c.note(text)
	switch {
	case c.do != nil:
		return c.do(ctx)
	case operation != "go":
		return nil
	}
	select {
	case <-time.After(moveTime):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *cart) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.told = append(c.told, fmt.Sprintf("%s %s", time.Since(c.began), text))
}

// set changes the world, which the robot learns at its next poll.
func (c *cart) set(name string, value driver.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readings[name] = value
}

// mute ends the reports of one reading.
func (c *cart) mute(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.readings, name)
}

// blip reports a value, and at once the true one again.
func (c *cart) blip(name string, value driver.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.host.Report(driver.Sample{Name: name, Value: value})
	c.host.Report(driver.Sample{Name: name, Value: c.readings[name]})
}

func load(path string, read conf.ReadFunc, more []driver.Driver) (*File, error) {
	return fileOf(robotfile.Load(path, read, more))
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

func loadAt(path, text string, c *cart) (*File, error) {
	return load(path, func(string) ([]byte, error) { return []byte(text), nil }, []driver.Driver{c.driver()})
}

func loadText(text string) (*File, error) { return loadAt("r.yaml", text, newCart()) }

// A rig is a robot on a cart, on the clock of a synctest bubble.
type rig struct {
	*Robot
	*testing.T
	cart *cart
	file *File
}

func withRig(t *testing.T, text string, test func(r rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, "r.yaml", text, "")) })
}

func newRig(t *testing.T, path, text, stateDir string) rig {
	t.Helper()
	c := newCart()
	file, err := loadAt(path, head+text, c)
	if err != nil {
		t.Fatal(err)
	}
	r := New(file, Options{StateDir: stateDir})
	t.Cleanup(r.Close)
	return rig{r, t, c, file}
}

// withTwoCarts is withRig, with a second device named other.
func withTwoCarts(t *testing.T, text string, test func(r rig, other *cart)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		first, other := newCart(), newCart()
		second := other.driver()
		second.Name = "second"
		file, err := load("r.yaml", func(string) ([]byte, error) {
			return []byte("devices: {cart: {driver: fake}, other: {driver: second}}\n" + text), nil
		}, []driver.Driver{first.driver(), second})
		if err != nil {
			t.Fatal(err)
		}
		r := New(file, Options{})
		t.Cleanup(r.Close)
		test(rig{r, t, first, file}, other)
	})
}

// at changes something at a time in milliseconds.
func (r rig) at(ms time.Duration, change func()) { time.AfterFunc(ms*time.Millisecond, change) }

func (r rig) observe() env.Observation {
	r.Helper()
	if err := r.Begin(r.Context(), env.Task{}); err != nil {
		r.Fatal(err)
	}
	seen, err := r.Observe(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return seen
}

// wantOffers compares the offers with a text such as "go(to: a b, fast?: false true) look".
func (r rig) wantOffers(want string) {
	r.Helper()
	got := strings.Join(namesOf(r.observe().Offers, func(offer action.Action) string {
		if len(offer.Params) == 0 {
			return offer.Name
		}
		return offer.Name + "(" + strings.Join(namesOf(offer.Params, func(p action.Param) string {
			values := strings.Join(namesOf(p.Options, func(o action.Option) string { return o.Value.String() }), " ")
			if p.Optional {
				return p.Name + "?: " + values
			}
			return p.Name + ": " + values
		}), ", ") + ")"
	}), " ")
	if got != want {
		r.Errorf("offers are %q, not %q", got, want)
	}
}

// try takes one call through its recheck, and carries it out.
func (r rig) try(name string, params ...action.Field) (env.Result, error) {
	r.Helper()
	r.observe()
	execute, err := r.Recheck(r.Context(), action.Call{Action: name, Params: params})
	if err != nil {
		return env.Result{}, err
	}
	return execute(r.Context())
}

func (r rig) succeed(name string, params ...action.Field) {
	r.Helper()
	if result, err := r.try(name, params...); err != nil || !result.OK {
		r.Errorf("%s: %+v, %v", name, result, err)
	}
}

// wantEnding runs the first task in the real loop, with its rules for a model.
func (r rig) wantEnding(reason ending.Reason, detail string) loop.Outcome {
	r.Helper()
	task, _ := r.file.Task("")
	outcome := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task)}).Run(r.Context())
	if outcome.End.Reason != reason || !strings.Contains(outcome.End.Detail, detail) {
		r.Errorf("ended with %s: %s; want %s: %s", outcome.End.Reason, outcome.End.Detail, reason, detail)
	}
	return outcome
}

func (r rig) wantTold(want ...string) {
	r.Helper()
	r.cart.mu.Lock()
	defer r.cart.mu.Unlock()
	if !slices.Equal(r.cart.told, want) {
		r.Errorf("the cart was told %q, not %q", r.cart.told, want)
	}
}

func (r rig) wantMemory(want string) {
	r.Helper()
	if got, _ := r.Describe().Memory.MarshalJSON(); string(got) != want {
		r.Errorf("memory is %s, not %s", got, want)
	}
}

func (r rig) wantError(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("got %v; want an error with %q", err, want)
	}
}

func text(name, value string) action.Field {
	return action.Field{Name: name, Value: action.Text(value)}
}

func number(name string, value float64) action.Field {
	return action.Field{Name: name, Value: action.Number(value)}
}
