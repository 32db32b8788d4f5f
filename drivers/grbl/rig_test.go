package grbl

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/port/porttest"
)

// With the firmware's default 10 mm/s², this machine brakes for 0.87 s, longer than one attempt at a stop.
const testFile = `
port: /dev/ttyUSB0
envelope: {x: [-150, -1], y: [-100, -1], z: [-30, -1]}
feed: 500
spindle: {max_rpm: 1000, max_on: 20s}
positions:
  near: {x: -6, y: -4, z: -2}
  far: {x: -140, y: -1, z: -1}
`

func configureText(text string) (driver.Spec, error) {
	doc := testkit.Parse(text)
	return Driver().Configure(doc.Root()), doc.Err()
}

// A rig is an emulated machine, and the process that has it open.
type rig struct {
	*process
	t    *testing.T
	spec driver.Spec
	sim  *grblsim.Machine
	wire *porttest.Wire
	seen int // of the inputs
}

type process struct {
	driver.Device
	ctx  context.Context
	kill func()

	mu       sync.Mutex
	readings map[string]string
	fault    error
}

// onRig runs a test on a machine that homes, and is otherwise as world says.
func onRig(t *testing.T, world grblsim.Config, test func(*rig)) {
	t.Helper()
	spec, err := configureText(testFile)
	testkit.Must(t, err)
	settings := map[int]float64{21: 1, 22: 1}
	maps.Copy(settings, world.Settings)
	world.Settings, world.Start = settings, grblsim.Point{-20, -10, -5}
	if world.Home == (grblsim.Point{}) {
		world.Home = grblsim.Point{-1, -1, -1}
	}
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, spec: spec, sim: grblsim.New(world)}
		r.wire = testkit.Plug(t, r.sim.Serve)
		time.Sleep(time.Second)
		r.open(0)
		test(r)
	})
}

// homed is onRig for a machine that is ready for work.
func homed(t *testing.T, test func(*rig)) {
	t.Helper()
	onRig(t, grblsim.Config{}, func(r *rig) { r.home(); test(r) })
}

// open replaces the process, and leaves the machine as it is.
func (r *rig) open(boot time.Duration) {
	if r.process != nil {
		r.kill()
	}
	ctx, cancel := context.WithCancel(r.t.Context())
	line := r.wire.Port("/dev/ttyUSB0").Booting(boot)
	p := &process{ctx: ctx, kill: func() { cancel(); line.Close() }, readings: map[string]string{}}
	p.Device = r.spec.New(driver.Host{Port: line, Report: p.report, Fault: func(err error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.fault = err
	}})
	r.process = p
}

func (p *process) report(samples ...driver.Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sample := range samples {
		if p.readings[sample.Name] = sample.Value.String(); sample.Unknown != "" {
			p.readings[sample.Name] = "?"
		}
	}
}

func (p *process) faulted() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fault
}

func (r *rig) start() {
	r.t.Helper()
	r.must(r.Connect(r.ctx))
	go r.Watch(r.ctx) //nolint:errcheck // it ends with the test
	r.must(r.Enable(r.ctx))
	r.received()
}

func (r *rig) home() {
	r.t.Helper()
	r.start()
	r.must(r.do("home"))
	r.received()
}

func argsOf(pairs ...any) driver.Args {
	args := driver.Args{}
	for i := 0; i < len(pairs); i += 2 {
		value := driver.Text(fmt.Sprint(pairs[i+1]))
		if number, ok := value.As(driver.KindNumber); ok {
			value = number
		}
		args[pairs[i].(string)] = value
	}
	return args
}

func (r *rig) do(operation string, pairs ...any) error {
	return r.Do(r.ctx, operation, argsOf(pairs...))
}

// begin returns once an operation is at full speed.
func (r *rig) begin(operation string, pairs ...any) (returned <-chan error, cancel func()) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.ctx)
	result, device := make(chan error, 1), r.Device
	go func() { result <- device.Do(ctx, operation, argsOf(pairs...)) }()
	if time.Sleep(2 * time.Second); !r.sim.Moving() {
		r.t.Fatalf("%s moves nothing", operation)
	}
	r.received()
	return result, cancel
}

// stop insists as the runtime does, and checks that a confirmed stop is so.
func (r *rig) stop() (err error) {
	r.t.Helper()
	for began := time.Now(); time.Since(began) < 7*time.Second; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		err = r.Stop(ctx)
		if cancel(); err == nil {
			r.wantRest()
			break
		}
	}
	return err
}

// inject writes to the machine as another program would.
func (r *rig) inject(text string) {
	_, err := r.wire.Port("another").Write(r.ctx, []byte(text))
	r.must(err)
	synctest.Wait()
}

// received returns what the machine has got since the last call, but for status queries and repeats.
func (r *rig) received() string {
	synctest.Wait()
	var texts []string
	inputs := r.sim.Received()
	for _, input := range inputs[r.seen:] {
		text := strings.NewReplacer(doorStop, "DOOR", softReset, "RESET").Replace(input.Text)
		if len(texts) == 0 || texts[len(texts)-1] != text || text == input.Text {
			texts = append(texts, text)
		}
	}
	r.seen = len(inputs)
	return strings.Join(texts, " ")
}

func (r *rig) must(err error) { r.t.Helper(); testkit.Must(r.t, err) }

func (r *rig) wantError(err error, text string) { r.t.Helper(); testkit.WantError(r.t, err, text) }

func (r *rig) wantReceived(want string) {
	r.t.Helper()
	if got := r.received(); got != want {
		r.t.Errorf("the machine received %q, want %q", got, want)
	}
}

// wantReadings takes name=value pairs. An unknown value is ?.
func (r *rig) wantReadings(want string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for pair := range strings.FieldsSeq(want) {
		if name, value, _ := strings.Cut(pair, "="); r.readings[name] != value {
			r.t.Errorf("%s reads %q, want %q", name, r.readings[name], value)
		}
	}
}

func (r *rig) wantRest() {
	r.t.Helper()
	if r.sim.Moving() || r.sim.Spinning() {
		r.t.Errorf("moving is %t; %s", r.sim.Moving(), r.sim.World())
	}
}

func (r *rig) wantAt(want grblsim.Point) {
	r.t.Helper()
	if at := r.sim.Position(); math.IsNaN(at[0]) || point(at).distance(point(want)) > 0.005 || r.sim.Moving() {
		r.t.Errorf("the tool is at %.3f, want it at rest at %s", [3]float64(at), want)
	}
}
