package campaign

import (
	"cmp"
	"context"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// tapped begins the names of a device's drivers, once they have taps on them.
func tapped(d device) string { return "tapped_" + d.common().name + "_" }

// A tap puts bugs into a real driver. Each hook is called once, with the episode locked.
type tap struct {
	stage        *stage
	owner        device
	name         string      // in the robot file
	spec         driver.Spec // the real driver's
	beforeReport func()      // on the driver's own stack
	beforeStop   func() (hangs time.Duration)
	hangs        map[string]func() // by method: its next call never returns
	afterConnect error             // every Connect ends in it
}

func (s strike) tap() *tap { return oneOf(s.dice, s.taps[s.device.common().name]...) }

func (s *stage) tapInto(owner device, inner driver.Driver) driver.Driver {
	return driver.Driver{Name: tapped(owner) + inner.Name, Configure: func(section conf.Node) driver.Spec {
		family := owner.common().name
		t := &tap{stage: s, owner: owner, name: family, spec: inner.Configure(section), hangs: map[string]func(){}}
		s.taps[family] = append(s.taps[family], t)
		spec := t.spec
		if spec.New = t.open; spec.Attach != nil {
			spec.Attach = func(sim conf.Node, board *boardsim.Board, name string) driver.Attachment {
				t.name = name
				return t.spec.Attach(sim, board, name)
			}
		}
		return spec
	}}
}

func (t *tap) open(host driver.Host) driver.Device {
	report := host.Report
	host.Report = func(samples ...driver.Sample) {
		t.reporting()
		report(samples...)
	}
	if t.spec.Feed != nil {
		host.Subscribe = t.stage.subscriber(t.owner.(publisher), host.Fault)
	}
	return tappedDevice{t.spec.New(host), t}
}

func (t *tap) reporting() {
	defer t.stage.lock()()
	if _, wired := t.owner.(wiredDevice); wired {
		t.stage.received(t.owner) // reading a pin is no event, so its report stands for the packet
	}
	if hook := t.beforeReport; hook != nil {
		t.beforeReport = nil
		hook()
	}
}

func (t *tap) stopping() (hangs time.Duration) {
	defer t.stage.lock()()
	if hook := t.beforeStop; hook != nil {
		t.beforeStop = nil
		return hook()
	}
	return 0
}

type tappedDevice struct {
	driver.Device
	tap *tap
}

// hang ignores the call's context.
func (t *tap) hang(method string) {
	unlock := t.stage.lock()
	hook := t.hangs[method]
	if delete(t.hangs, method); hook == nil {
		unlock()
		return
	}
	t.stage.note("the %s hangs in %s", t.name, method)
	hook()
	unlock()
	t.stage.wait(forever)
}

func (d tappedDevice) Connect(ctx context.Context) error {
	d.tap.hang("Connect")
	err := d.Device.Connect(ctx)
	defer d.tap.stage.lock()()
	return cmp.Or(err, d.tap.afterConnect)
}

func (d tappedDevice) Enable(ctx context.Context) error {
	d.tap.hang("Enable")
	return d.Device.Enable(ctx)
}

func (d tappedDevice) Refresh(ctx context.Context) error {
	d.tap.hang("Refresh")
	return d.Device.Refresh(ctx)
}

// Do hangs with the device set going.
func (d tappedDevice) Do(ctx context.Context, operation string, args driver.Args) error {
	defer d.tap.hang("Do")
	return d.Device.Do(ctx, operation, args)
}

func (d tappedDevice) Stop(ctx context.Context) error {
	if !d.tap.stage.wait(d.tap.stopping()) {
		return context.Canceled
	}
	return d.Device.Stop(ctx)
}

// kill cuts the runtime off from its devices. After a delay they are stopped as
// the sentinel does it, by drivers that have never seen them.
func (s *stage) kill(noticed time.Duration) {
	if s.takeover != nil {
		return
	}
	s.beginStop("the runtime was lost")
	s.takeover, s.dead = make(chan *trace.Stop, 1), true
	s.cutOffRuntime()
	var targets []stop.Target
	for _, d := range s.devices {
		d.common().cutOff(noticed)
		for _, t := range s.taps[d.common().name] {
			if t.spec.Feed == nil {
				targets = append(targets, stop.Target{Name: t.name, Stop: t.stopAfresh})
			}
		}
	}
	time.AfterFunc(noticed, func() {
		s.takeover <- trace.StopOf(stop.All(ending.Because(ending.RuntimeLost, "it was killed"), targets))
	})
}

func (s *stage) cutOffRuntime() {
	s.process.Kill()
	for _, c := range s.cables {
		for _, opened := range c.ports {
			_ = opened.Close() // a wire in memory always closes
		}
	}
}

func (t *tap) stopAfresh(ctx context.Context) (err error) {
	s := t.stage
	host := driver.Host{Header: boards.NewHeader(s.board.Board, s.board.NewProcess()), Report: func(...driver.Sample) {}, Fault: func(error) {}}
	defer host.Header.Close()
	if t.spec.Port != nil {
		unlock := s.lock()
		host.Port, err = s.cables[t.name].open(t.name)
		if unlock(); err != nil {
			return err
		}
		defer host.Port.Close()
	}
	return t.spec.New(host).Stop(ctx)
}
