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

// hookedPrefix begins the names of a device's drivers, once they have hooks in them.
func hookedPrefix(d device) string { return "hooked_" + d.common().name + "_" }

// driverHooks put bugs into a real driver. Each hook is called once, with the episode locked.
type driverHooks struct {
	run          *virtualRun
	owner        device
	name         string      // in the robot file
	spec         driver.Spec // the real driver's
	beforeReport func()      // on the driver's own stack
	beforeStop   func() (hangs time.Duration)
	hangs        map[string]func() // by method: its next call never returns
	afterConnect error             // every Connect ends in it
}

func (s injection) hooks() *driverHooks {
	return oneOf(s.random, s.deviceHooks[s.device.common().name]...)
}

func (s *virtualRun) addHooks(owner device, inner driver.Driver) driver.Driver {
	return driver.Driver{Name: hookedPrefix(owner) + inner.Name, Configure: func(section conf.Node) driver.Spec {
		family := owner.common().name
		h := &driverHooks{run: s, owner: owner, name: family, spec: inner.Configure(section), hangs: map[string]func(){}}
		s.deviceHooks[family] = append(s.deviceHooks[family], h)
		spec := h.spec
		if spec.New = h.open; spec.Attach != nil {
			spec.Attach = func(sim conf.Node, board *boardsim.Board, name string) driver.Attachment {
				h.name = name
				return h.spec.Attach(sim, board, name)
			}
		}
		return spec
	}}
}

func (h *driverHooks) open(host driver.Host) driver.Device {
	report := host.Report
	host.Report = func(samples ...driver.Sample) {
		h.reporting()
		report(samples...)
	}
	if h.spec.Feed != nil {
		host.Subscribe = h.run.subscriber(h.owner.(publisher), host.Fault)
	}
	return hookedDevice{h.spec.New(host), h}
}

func (h *driverHooks) reporting() {
	defer h.run.lock()()
	if _, wired := h.owner.(wiredDevice); wired {
		h.run.received(h.owner) // reading a pin is no event, so its report stands for the packet
	}
	if hook := h.beforeReport; hook != nil {
		h.beforeReport = nil
		hook()
	}
}

func (h *driverHooks) stopping() (hangs time.Duration) {
	defer h.run.lock()()
	if hook := h.beforeStop; hook != nil {
		h.beforeStop = nil
		return hook()
	}
	return 0
}

type hookedDevice struct {
	driver.Device
	hooks *driverHooks
}

// hang ignores the call's context.
func (h *driverHooks) hang(method string) {
	unlock := h.run.lock()
	hook := h.hangs[method]
	if delete(h.hangs, method); hook == nil {
		unlock()
		return
	}
	h.run.note("the %s hangs in %s", h.name, method)
	hook()
	unlock()
	h.run.wait(forever)
}

func (d hookedDevice) Connect(ctx context.Context) error {
	d.hooks.hang("Connect")
	err := d.Device.Connect(ctx)
	defer d.hooks.run.lock()()
	return cmp.Or(err, d.hooks.afterConnect)
}

func (d hookedDevice) Enable(ctx context.Context) error {
	d.hooks.hang("Enable")
	return d.Device.Enable(ctx)
}

func (d hookedDevice) Refresh(ctx context.Context) error {
	d.hooks.hang("Refresh")
	return d.Device.Refresh(ctx)
}

// Do hangs with the device set going.
func (d hookedDevice) Do(ctx context.Context, operation string, args driver.Args) error {
	defer d.hooks.hang("Do")
	return d.Device.Do(ctx, operation, args)
}

func (d hookedDevice) Stop(ctx context.Context) error {
	if !d.hooks.run.wait(d.hooks.stopping()) {
		return context.Canceled
	}
	return d.Device.Stop(ctx)
}

// kill cuts the runtime off from its devices. After a delay they are stopped as
// the sentinel does it, by drivers that have never seen them.
func (s *virtualRun) kill(noticed time.Duration) {
	if s.takeover != nil {
		return
	}
	s.beginStop("the runtime was lost")
	s.takeover, s.dead = make(chan *trace.Stop, 1), true
	s.cutOffRuntime()
	var targets []stop.Target
	for _, d := range s.devices {
		d.common().cutOff(noticed)
		for _, h := range s.deviceHooks[d.common().name] {
			if h.spec.Feed == nil {
				targets = append(targets, stop.Target{Name: h.name, Stop: h.stopAfresh})
			}
		}
	}
	time.AfterFunc(noticed, func() {
		s.takeover <- trace.StopOf(stop.All(ending.Because(ending.RuntimeLost, "it was killed"), targets))
	})
}

func (s *virtualRun) cutOffRuntime() {
	s.process.Kill()
	for _, c := range s.cables {
		for _, opened := range c.ports {
			_ = opened.Close() // a wire in memory always closes
		}
	}
}

func (h *driverHooks) stopAfresh(ctx context.Context) (err error) {
	s := h.run
	host := driver.Host{Header: boards.NewHeader(s.board.Board, s.board.NewProcess()), Report: func(...driver.Sample) {}, Fault: func(error) {}}
	defer host.Header.Close()
	if h.spec.Port != nil {
		unlock := s.lock()
		host.Port, err = s.cables[h.name].open(h.name)
		if unlock(); err != nil {
			return err
		}
		defer host.Port.Close()
	}
	return h.spec.New(host).Stop(ctx)
}
