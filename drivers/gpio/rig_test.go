package gpio_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
)

// A rig is one device on an emulated board, and what it has reported.
type rig struct {
	rest driver.Rest
	*testing.T
	spec     driver.Spec
	board    *boardsim.Board
	emulator driver.Attachment

	mu       sync.Mutex
	reported []bool
	fault    error
}

func configure(d driver.Driver, file string) (*rig, error) {
	doc := testkit.Parse(file)
	r := &rig{spec: d.Configure(doc.Root().Get("device")), board: testkit.Board("pi4")}
	if doc.Err() == nil {
		r.emulator = r.spec.Attach(doc.Root().Get("sim"), r.board, "device")
	}
	return r, doc.Err()
}

func withRig(t *testing.T, d driver.Driver, file string, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, err := configure(d, file)
		r.T = t
		r.must(err)
		test(r)
	})
}

func (r *rig) must(err error) { r.Helper(); testkit.Must(r.T, err) }

func (r *rig) open(hardware boards.Hardware) driver.Device {
	return r.spec.New(driver.Host{
		Rest:   &r.rest,
		Header: boards.NewHeader(r.board.Board, hardware),
		Report: func(samples ...driver.Sample) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.reported = append(r.reported, samples[0].Value.Flag)
		},
		Fault: func(err error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.fault = err
		},
	})
}

// start opens the device as a run does.
func (r *rig) start() (d driver.Device, crash func()) {
	process := r.board.NewProcess()
	ctx, cancel := context.WithCancel(r.Context())
	d = r.open(process)
	r.must(d.Connect(ctx))
	go d.Watch(ctx) //nolint:errcheck // it ends with the process
	r.must(d.Enable(ctx))
	return d, func() { process.Kill(); cancel() }
}

func (r *rig) reports() (readings []bool, fault error) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reported, r.fault
}

func (r *rig) wantReading(want bool, when string) {
	r.Helper()
	if readings, _ := r.reports(); readings[len(readings)-1] != want {
		r.Errorf("it reads %t %s", !want, when)
	}
}
