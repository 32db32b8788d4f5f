package sensor_test

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/sensor/sensorsim"
)

// A rig is one sensor on an emulated board, and what it has reported.
type rig struct {
	driver.Device
	t     *testing.T
	spec  driver.Spec
	board *boardsim.Board
	sim   *sensorsim.Sensor

	mu      sync.Mutex
	latest  map[string]driver.Sample
	reports int
}

// withRig runs test in virtual time. file has `device:`, and may have `sim:`.
func withRig(t *testing.T, d driver.Driver, file string, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		doc := testkit.Parse(file)
		r := &rig{t: t, spec: d.Configure(doc.Root().Get("device")), board: testkit.Board("pi4"), latest: map[string]driver.Sample{}}
		r.sim = r.spec.Attach(doc.Root().Get("sim"), r.board, "device").(*sensorsim.Sensor)
		testkit.Must(t, doc.Err())
		r.Device = r.spec.New(driver.Host{Header: boards.NewHeader(r.board.Board, r.board.NewProcess()), Report: r.report})
		t.Cleanup(func() { time.Sleep(time.Hour) }) // for a measurement that was given up
		test(r)
	})
}

func (r *rig) report(samples ...driver.Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reports++
	for _, sample := range samples {
		r.latest[sample.Name] = sample
	}
}

// plug puts another chip in the sensor's place.
func (r *rig) plug(chip boardsim.Chip) { r.board.Plug(r.spec.Wiring.I2C[0].I2CAddress, chip) }

// reads refreshes, and wants a reading's value as text, or else the start of why it is unknown.
func (r *rig) reads(name, want string) {
	r.t.Helper()
	if err := r.Refresh(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := r.latest[name]; got.Unknown == "" && got.Value.String() != want || got.Unknown != "" && !strings.HasPrefix("unknown: "+got.Unknown, want) {
		r.t.Errorf("%s is %+v, want %s", name, got, want)
	}
}

// fails refreshes, and wants a fault that says this, and no reading.
func (r *rig) fails(want string) {
	r.t.Helper()
	before := r.reports
	if err := r.Refresh(r.t.Context()); err == nil || !strings.Contains(err.Error(), want) || r.reports > before {
		r.t.Errorf("got %v and %d reports, want an error with %q", err, r.reports-before, want)
	}
}

// A script is a chip that answers by the last register written to it.
type script struct {
	registers map[byte][]byte
	delay     time.Duration // of each read
	pointer   byte
}

func (s *script) Write(data []byte) error { s.pointer = data[0]; return nil }

func (s *script) Read(into []byte) error {
	time.Sleep(s.delay)
	copy(into, s.registers[s.pointer])
	return nil
}
