package robot

import (
	"context"
	"fmt"
	"io/fs"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
)

// A brittle is a cart whose driver panics in one of its calls. As with a lock
// that was left held, that instance's Stop then never returns.
type brittle struct {
	*cart
	in       string
	spent    *atomic.Bool // shared by all instances: only the first panics
	poisoned atomic.Bool
	testOver <-chan struct{}
}

func (b *brittle) pass(call string) {
	if b.in == call && !b.spent.Swap(true) {
		b.poisoned.Store(true)
		panic("broken in " + call)
	}
}

func (b *brittle) Do(ctx context.Context, operation string, args driver.Args) error {
	defer b.pass("Do")
	return b.cart.Do(ctx, operation, args)
}

func (b *brittle) Watch(ctx context.Context) error {
	defer b.pass("Watch")
	return b.cart.Watch(ctx)
}

func (b *brittle) Stop(ctx context.Context) error {
	if b.poisoned.Load() {
		<-b.testOver
		return nil
	}
	b.pass("Stop")
	return b.cart.Stop(ctx)
}

func newBrittleRig(t *testing.T, in string) rig {
	t.Helper()
	const text = head + `
actions: {roll: {description: Roll., do: [{cart.drive: {speed: 50}}]}}
tasks: {roll: {goal: Roll., rules: [{do: roll}]}}
`
	c, spent := newCart(), new(atomic.Bool)
	fake := driver.Driver{Name: "fake", Configure: func(section conf.Node) driver.Spec {
		spec := c.driver().Configure(section)
		sound := spec.New
		spec.New = func(host driver.Host) driver.Device {
			sound(host)
			return &brittle{cart: c, in: in, spent: spent, testOver: t.Context().Done()}
		}
		return spec
	}}
	file, err := load("r.yaml", func(string) ([]byte, error) { return []byte(text), nil }, []driver.Driver{fake})
	if err != nil {
		t.Fatal(err)
	}
	r := New(file, Options{})
	t.Cleanup(r.Close)
	return rig{r, t, c, file}
}

func TestDriverThatPanicsIsReplacedForTheStop(t *testing.T) {
	for name, test := range map[string]struct {
		in      string
		halfway func(*cart) // at 1.01 s, in mid-drive
		reason  ending.Reason
		detail  string
		stop    string
	}{
		"Do":                     {"Do", func(*cart) {}, ending.InternalError, "broken in Do", "0s stop"},
		"Watch":                  {"Watch", func(c *cart) { c.lost <- nil }, ending.InternalError, "broken in Watch", "1.01s stop"},
		"the stop of a step":     {"Stop", func(*cart) {}, ending.InternalError, "broken in Stop", "3s stop"},
		"the stop after a fault": {"Stop", func(c *cart) { c.lost <- nil }, ending.DeviceError, "stopped watching", "1.03s stop"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newBrittleRig(t, test.in)
				r.at(1010, func() { test.halfway(r.cart) })
				if outcome := r.wantEnding(test.reason, test.detail); !outcome.Stop.Confirmed {
					t.Errorf("the stop is %+v", outcome.Stop)
				}
				r.wantTold("0s drive 50", test.stop)
			})
		})
	}
}

func TestAnErrorThatIsANilPointerCountsAsAPanic(t *testing.T) {
	var nilPointer *fs.PathError
	for _, bad := range []error{nilPointer, fmt.Errorf("wrapped: %w", nilPointer)} {
		fails := func(context.Context) error { return bad }
		for _, spoil := range []func(r rig, other *cart){
			func(r rig, other *cart) { r.at(100, func() { other.lost <- bad }) },
			func(r rig, other *cart) {
				other.stops = append(other.stops, fails)
				r.at(100, func() { other.lost <- bad })
			},
			func(r rig, _ *cart) { r.cart.do = fails },
		} {
			withTwoCarts(t, goOnce, func(r rig, other *cart) {
				spoil(r, other)
				if stopped := r.wantEnding(ending.InternalError, "nil pointer").Stop; !stopped.Confirmed {
					r.Errorf("the stop is %+v", stopped)
				}
				r.wantStopAfter("go a")
			})
		}
	}
}
