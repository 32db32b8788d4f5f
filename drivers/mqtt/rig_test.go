package mqtt_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/mqtt"
)

const ms = time.Millisecond

// load reads a device that has these readings, and this section of `sim:`.
func load(readings, sim string) (driver.Spec, driver.Emulator, error) {
	text := "eye: {driver: mqtt, readings: {" + readings + "}}\nsim: {" + sim + "}"
	doc := testkit.Parse(text)
	spec := mqtt.Driver().Configure(doc.Root().Get("eye"))
	if err := doc.Err(); err != nil {
		return spec, nil, err
	}
	emulator := spec.Emulate(doc.Root().Get("sim"))
	emulator.(driver.Onlooker).LookAt(map[string]driver.Scene{"arm": table{}})
	return spec, emulator, doc.Err()
}

type table struct{}

func (table) Objects() (map[string]string, string) {
	return map[string]string{"left": "cup", "right": ""}, "pen"
}

// A rig is the driver in virtual time, with the test as its host.
type rig struct {
	driver.Device
	t *testing.T

	mu      sync.Mutex
	receive func(driver.Message)
	reports [][]driver.Sample
}

func withRig(t *testing.T, readings string, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		spec, _, err := load(readings, "")
		testkit.Must(t, err)
		r := &rig{t: t}
		r.Device = spec.New(driver.Host{
			Report: func(samples ...driver.Sample) { r.reports = append(r.reports, samples) }, // under deliver's lock
			Fault:  func(err error) { t.Errorf("a fault: %v", err) },
			Subscribe: func(_ context.Context, receive func(driver.Message)) error {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.receive = receive
				return nil
			},
		})
		test(t, r)
	})
}

func (r *rig) deliver(after time.Duration, message driver.Message) {
	time.AfterFunc(after, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.receive(message)
	})
}

func (r *rig) send(after time.Duration, topic, payload string) {
	r.deliver(after, driver.Message{Topic: topic, Payload: []byte(payload)})
}

func (r *rig) reported() [][]driver.Sample {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reports
}

// connect starts the device with a first message on the topic t.
func (r *rig) connect(payload string) {
	r.t.Helper()
	r.send(ms, "t", payload)
	r.wantTook(r.Connect, ms)
}

// wantTook checks that a call succeeds, after so much virtual time.
func (r *rig) wantTook(call func(context.Context) error, want time.Duration) {
	r.t.Helper()
	began := time.Now()
	if err := call(r.t.Context()); err != nil || time.Since(began) != want {
		r.t.Errorf("got %v after %s; want success after %s", err, time.Since(began), want)
	}
}

var wantError = testkit.WantError
