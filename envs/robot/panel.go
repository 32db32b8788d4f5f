package robot

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// A panel holds the latest of every reading, and the first fault. Its lock is
// never held over I/O, so the monitor can always read it.
type panel struct {
	mu      sync.Mutex
	gauges  map[formula.Ref]gauge // replaced, never changed, so that a moment can keep it
	fault   error
	changed chan struct{} // closed and replaced at every change
	notify  func()
}

type gauge struct {
	value  action.Value
	at     time.Time // carries the monotonic clock
	maxAge time.Duration
}

func newPanel(devices []*device) *panel {
	p := &panel{gauges: map[formula.Ref]gauge{}, changed: make(chan struct{}), notify: func() {}}
	for _, d := range devices {
		for _, reading := range d.Readings {
			p.gauges[formula.Ref{Group: d.name, Name: reading.Name}] = gauge{maxAge: reading.MaxAge}
		}
	}
	return p
}

func (p *panel) report(device string, samples []driver.Sample) {
	p.change(func() {
		p.gauges = maps.Clone(p.gauges)
		now := time.Now()
		for _, sample := range samples {
			ref := formula.Ref{Group: device, Name: sample.Name}
			p.gauges[ref] = gauge{formula.FromDriver(sample.Value), now, p.gauges[ref].maxAge}
		}
	})
}

func (p *panel) raise(fault error) {
	p.change(func() {
		if p.fault == nil {
			p.fault = fault
		}
	})
}

func (p *panel) clearFault() { p.change(func() { p.fault = nil }) }

func (p *panel) onChange(notify func()) { p.change(func() { p.notify = notify }) }

func (p *panel) change(apply func()) {
	p.mu.Lock()
	apply()
	changed, notify := p.changed, p.notify
	p.changed = make(chan struct{})
	p.mu.Unlock()
	notify() // the monitor hears first
	close(changed)
}

// A moment is the panel as it stood.
type moment struct {
	gauges map[formula.Ref]gauge
	fault  error
	at     time.Time
	passed <-chan struct{} // closed once the panel has changed
}

func (p *panel) now() moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	return moment{p.gauges, p.fault, time.Now(), p.changed}
}

func (m moment) value(ref formula.Ref) (action.Value, error) {
	g := m.gauges[ref]
	if g.value.IsNull() {
		return g.value, fmt.Errorf("%s has not been read", ref)
	}
	if age := m.at.Sub(g.at); age > g.maxAge {
		return action.Value{}, fmt.Errorf("%s is stale: it was read %s ago, and lasts %s", ref, age.Round(time.Millisecond), g.maxAge)
	}
	return g.value, nil
}
