package serial_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
	"s1edge/drivers/serial"
	"s1edge/drivers/serial/serialsim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ms = time.Millisecond

	unknown, awaited = "?", "…" // how a report shows a reading that has no value

	pollRange  = `    range: {send: "RANGE?", match: '^RANGE (\d+)', every: 50ms, max_age: 300ms}` + "\n"
	pollBumper = `    bumper: {send: "BUMPER?", match: '^BUMPER (\d)', type: flag, every: 20ms, max_age: 200ms}` + "\n"
	robot      = `base:
  driver: serial
  port: /dev/cart
  banner: READY
  error: ^ERR
  stop: {send: STOP, expect: ^STOPPED}
  operations:
    drive:
      args: {speed: {min: -100, max: 100}}
      send: DRIVE ${speed}
      expect: ^OK
      lasts: 3s
    home: {send: HOME, expect: ^HOMED, timeout: 20s}
    beep: {effect: switches, send: BEEP, expect: ^OK}
    show:
      effect: switches
      args: {row: {min: 0, max: 3, whole: true}, text: {max_length: 8}, lit: {type: flag}, font: {choices: [big, 8]}}
      send: SHOW ${row} ${text} ${lit} ${font}
  readings:
` + pollRange + pollBumper + `sim:
  readings: {range: 200}
  operations:
    drive: {rates: {range: {per_second: -1, times: speed}}}
    home: {takes: 5s}
`
)

// Edits to the fixture that several tests make.
var (
	noPolls = []string{pollRange, "", pollBumper, "", "{range: 200}", "{}", "{rates: {range: {per_second: -1, times: speed}}}", "{}"}
	booting = []string{"  banner:", "  boot: 2s\n  banner:"}
	mute    = []string{", expect: ^STOPPED", ""}
)

// load reads the fixture, with pairs of old and new text replaced in it.
func load(edits ...string) (driver.Spec, *serialsim.Board, error) {
	return loadText(strings.NewReplacer(edits...).Replace(robot))
}

func loadText(text string) (driver.Spec, *serialsim.Board, error) {
	doc := testkit.Parse(text)
	spec := serial.Driver().Configure(doc.Root().Get("base"))
	if err := doc.Err(); err != nil {
		return spec, nil, err
	}
	return spec, spec.Emulate(doc.Root().Get("sim")).(*serialsim.Board), doc.Err()
}

// A rig is the driver and the emulator joined by a wire, with the host's part
// played by the test.
type rig struct {
	driver.Device
	t       *testing.T
	spec    driver.Spec
	sim     *serialsim.Board
	wire    *porttest.Wire
	port    *port.Port
	watched chan error
	rest    driver.Rest

	mu      sync.Mutex
	faults  []error
	reports map[string][]report
}

type report struct {
	at    time.Time
	value string
}

func newRig(t *testing.T, edits ...string) *rig {
	t.Helper()
	spec, sim, err := load(edits...)
	testkit.Must(t, err)
	return &rig{t: t, spec: spec, sim: sim, watched: make(chan error, 1), reports: map[string][]report{}}
}

// withRig runs a test in virtual time, on a board whose port has just been opened.
func withRig(t *testing.T, test func(*testing.T, *rig), edits ...string) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, edits...)
		r.wire = testkit.Plug(t, r.sim.Serve)
		r.open(r.wire.Port("/dev/cart").Booting(r.spec.Port.Boot))
		test(t, r)
	})
}

// withLiveRig is withRig with the board connected, watched and enabled.
func withLiveRig(t *testing.T, test func(*testing.T, *rig), edits ...string) {
	t.Helper()
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		synctest.Wait()
		test(t, r)
	}, edits...)
}

// open makes a new device, as a new process would.
func (r *rig) open(p *port.Port) {
	r.port = p
	r.Device = r.spec.New(driver.Host{
		Port: p, Rest: &r.rest,
		Report: func(samples ...driver.Sample) {
			r.mu.Lock()
			defer r.mu.Unlock()
			for _, sample := range samples {
				value := sample.Value.String()
				if sample.Awaited {
					value = awaited
				} else if sample.Unknown != "" {
					value = unknown
				}
				r.reports[sample.Name] = append(r.reports[sample.Name], report{time.Now(), value})
			}
		},
		Fault: func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.faults = append(r.faults, err)
		},
	})
}

func (r *rig) start() {
	r.t.Helper()
	r.must(r.Connect(r.t.Context()))
	go func() { r.watched <- r.Watch(r.t.Context()) }()
	r.must(r.Enable(r.t.Context()))
}

func (r *rig) must(err error) { r.t.Helper(); testkit.Must(r.t, err) }

// pass lets virtual time go by.
func (r *rig) pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func (r *rig) do(name string) error { return r.Do(r.t.Context(), name, nil) }

func speed(value float64) driver.Args { return driver.Args{"speed": driver.Number(value)} }

// begin starts an operation, and returns the call that cancels it and waits for Do.
func (r *rig) begin(name string, args driver.Args) (cancel func() error) {
	ctx, end := context.WithCancel(r.t.Context())
	done := make(chan error)
	go func() { done <- r.Do(ctx, name, args) }()
	synctest.Wait()
	return func() error {
		end()
		return <-done
	}
}

// stop makes one attempt, as the runtime does.
func (r *rig) stop() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 500*ms)
	defer cancel()
	return r.Stop(ctx)
}

// at injects a fault between the next such line and its reply.
func (r *rig) at(text string, inject func()) {
	var once sync.Once
	r.sim.Observe(func(line serialsim.Line) {
		if line.Text == text {
			once.Do(inject)
		}
	})
}

// commands returns what the board has received, polls aside.
func (r *rig) commands() []serialsim.Line {
	return slices.DeleteFunc(r.sim.Lines(), func(line serialsim.Line) bool { return line.Kind == serialsim.Poll })
}

func (r *rig) wantCommands(want ...string) {
	r.t.Helper()
	var got []string
	for _, line := range r.commands() {
		got = append(got, line.Text)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("the board received %q, want %q", got, want)
	}
}

func (r *rig) reported(name string) []report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.reports[name])
}

func (r *rig) wantReading(name, want string) {
	r.t.Helper()
	if reports := r.reported(name); len(reports) == 0 || reports[len(reports)-1].value != want {
		r.t.Errorf("%s was reported as %v, want %s last", name, reports, want)
	}
}

// wantFresh checks that a reading has never gone longer than gap without a report.
func (r *rig) wantFresh(name string, gap time.Duration) {
	r.t.Helper()
	reports := append(r.reported(name), report{at: time.Now()})
	if len(reports) == 1 {
		r.t.Errorf("%s was never reported", name)
	}
	for i := range len(reports) - 1 {
		if took := reports[i+1].at.Sub(reports[i].at); took > gap {
			r.t.Errorf("%s went %s without a report, want %s at most", name, took, gap)
		}
	}
}

// fault returns the faults so far, or "" if there were none.
func (r *rig) fault() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Trim(fmt.Sprint(r.faults), "[]")
}

func (r *rig) wantNoFault() {
	r.t.Helper()
	if fault := r.fault(); fault != "" {
		r.t.Errorf("got the fault %q, want none", fault)
	}
}

func (r *rig) wantFault(part string) {
	r.t.Helper()
	if fault := r.fault(); !strings.Contains(fault, part) {
		r.t.Errorf("got the faults %q, want one with %q", fault, part)
	}
}

var wantError = testkit.WantError

func wantElapsed(t *testing.T, since time.Time, want time.Duration) {
	t.Helper()
	if took := time.Since(since); took != want {
		t.Errorf("it took %s of virtual time, want %s", took, want)
	}
}
