package campaign

import (
	"context"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// tapped begins the name of a driver that has a tap on it.
const tapped = "tapped_"

// A tap puts bugs into a real driver. Each hook is called once, with the episode locked.
type tap struct {
	stage        *stage
	spec         driver.Spec // the real driver's
	beforeReport func()      // on the driver's own stack
	beforeStop   func() (hangs time.Duration)
}

func (s strike) tap() *tap { return s.taps[s.device.common().name] }

func (t *tap) wrap(inner driver.Driver) driver.Driver {
	return driver.Driver{Name: tapped + inner.Name, Configure: func(section conf.Node) driver.Spec {
		t.spec = inner.Configure(section)
		spec := t.spec
		spec.New = func(host driver.Host) driver.Device {
			report := host.Report
			host.Report = func(samples ...driver.Sample) {
				t.reporting()
				report(samples...)
			}
			return tappedDevice{t.spec.New(host), t}
		}
		return spec
	}}
}

func (t *tap) reporting() {
	defer t.stage.lock()()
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
	s.takeover = make(chan *trace.Stop, 1)
	var targets []stop.Target
	for _, d := range s.devices {
		u := d.common()
		u.cutOff(noticed)
		for _, opened := range s.cables[u.name].ports {
			_ = opened.Close() // a wire in memory always closes
		}
		targets = append(targets, stop.Target{Name: u.name, Stop: func(ctx context.Context) error { return s.stopAfresh(ctx, u.name) }})
	}
	time.AfterFunc(noticed, func() {
		s.takeover <- trace.StopOf(stop.All(ending.Because(ending.RuntimeLost, "it was killed"), targets))
	})
}

func (s *stage) stopAfresh(ctx context.Context, device string) error {
	unlock := s.lock()
	line, err := s.cables[device].open(device)
	unlock()
	if err != nil {
		return err
	}
	defer line.Close()
	return s.taps[device].spec.New(driver.Host{Port: line, Report: func(...driver.Sample) {}, Fault: func(error) {}}).Stop(ctx)
}
