package drivertest

import (
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/policy"
	"s1edge/drivers/port/porttest"
)

// A Bench is one device's emulator, and whatever processes have opened it.
type Bench struct {
	Emulator   driver.Emulator   // of a device with a port or a feed
	Board      *boardsim.Board   // a Raspberry Pi 4
	Attachment driver.Attachment // of a device with wiring

	t               *testing.T
	subject         Subject
	spec            driver.Spec
	wire            *porttest.Wire
	reachable       context.Context // done when the device is out of reach
	makeUnreachable context.CancelFunc
}

func newBench(t *testing.T, subject Subject) *Bench {
	t.Helper()
	doc := conf.Load("robot.yaml", func(path string) ([]byte, error) {
		if path == "robot.yaml" {
			return []byte(subject.File), nil
		}
		return nil, fs.ErrNotExist
	})
	b := &Bench{t: t, subject: subject, Board: testkit.Board("pi4"), wire: porttest.NewWire()}
	b.reachable, b.makeUnreachable = context.WithCancel(t.Context())
	b.spec = subject.Driver.Configure(doc.Root().Get("device"))
	testkit.Must(t, doc.Err())
	if sim := doc.Root().Get("sim"); b.spec.Attach != nil {
		b.Attachment = b.spec.Attach(sim, b.Board, "device")
	} else {
		b.Emulator = b.spec.Emulate(sim)
	}
	testkit.Must(t, doc.Err())
	if b.spec.Port != nil {
		go b.Emulator.Serve(b.wire.Device()) //nolint:errcheck // it ends with the unplug
	}
	t.Cleanup(func() {
		b.wire.Unplug()
		time.Sleep(time.Hour) // for whatever waits on a timer
	})
	return b
}

// disconnect puts the device out of reach.
func (b *Bench) disconnect() {
	b.wire.Unplug()
	b.Board.Fail(syscall.EIO)
	b.makeUnreachable()
}

// A process has the device open, as a runtime or a sentinel does.
type process struct {
	driver.Device
	ctx  context.Context
	kill func() // leaves the device as it is

	mu       sync.Mutex
	fault    error
	reported map[string]time.Time
}

func (b *Bench) open() *process {
	p, hardware := &process{reported: map[string]time.Time{}}, b.Board.NewProcess()
	host := driver.Host{Header: boards.NewHeader(b.Board.Board, hardware), Report: p.report, Fault: p.raise, Subscribe: b.subscribe}
	host.Remark, host.Policy = func(string) {}, policy.NewSocket("") // which is never opened
	if b.spec.Port != nil {
		host.Port = b.wire.Port("the wire")
	}
	if b.subject.Prepare != nil {
		b.subject.Prepare(&host)
	}
	ctx, cancel := context.WithCancel(b.t.Context())
	p.Device, p.ctx, p.kill = b.spec.New(host), ctx, func() {
		if hardware.Kill(); host.Port != nil {
			_ = host.Port.Close()
		}
		cancel()
	}
	return p
}

// start opens the device as a run does, up to its first operation.
func (b *Bench) start() *process {
	b.t.Helper()
	p := b.open()
	b.must("Connect", p.Connect(p.ctx))
	go func() {
		if err := p.Watch(p.ctx); p.ctx.Err() == nil {
			p.raise(err)
		}
	}()
	b.must("Enable", p.Enable(p.ctx))
	b.must("Refresh", p.Refresh(p.ctx))
	return p
}

func (b *Bench) subscribe(_ context.Context, receive func(driver.Message)) error {
	near, far := net.Pipe()
	context.AfterFunc(b.reachable, func() { _ = near.Close() })
	go b.Emulator.Serve(far) //nolint:errcheck // it ends with the pipe
	go func() {
		var message driver.Message
		for messages := json.NewDecoder(near); messages.Decode(&message) == nil; message = (driver.Message{}) {
			receive(message)
		}
	}()
	return nil
}

func (b *Bench) must(what string, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

func (p *process) report(samples ...driver.Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sample := range samples {
		if p.reported[sample.Name] = time.Now().Add(-sample.Age); sample.Unknown != "" {
			delete(p.reported, sample.Name)
		}
	}
}

func (p *process) raise(fault error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// state returns the last fault, and the readings that are unknown by now.
func (p *process) state(readings []driver.Reading) (unknown []string, fault error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, reading := range readings {
		if time.Since(p.reported[reading.Name]) > reading.MaxAge {
			unknown = append(unknown, reading.Name)
		}
	}
	return unknown, p.fault
}
