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

// A panel holds the latest of every reading, and the first fault. Its locks are
// never held over I/O, so the monitor can always read it.
type panel struct {
	// turn is held until all have heard of a change, so that the next one cannot
	// hide a reading that lasted only an instant.
	turn      sync.Mutex
	notify    func() // the monitor
	listeners map[*func()]bool

	mu     sync.Mutex
	gauges map[formula.Ref]gauge // replaced, never changed, so that a moment can keep it
	fault  error
}

type gauge struct {
	ref     formula.Ref
	kind    driver.Kind
	maxAge  time.Duration
	advice  string
	value   action.Value // null if what was reported is no value of its kind
	awaited bool         // its driver says that the first value may still come
	unknown string       // why the driver gave no value
	at      time.Time    // carries the monotonic clock; zero until it has been read
}

// notRead takes a gauge back to how it began.
var notRead = driver.Sample{Awaited: true}

func newPanel(devices []*device) *panel {
	p := &panel{gauges: map[formula.Ref]gauge{}, notify: func() {}, listeners: map[*func()]bool{}}
	for _, d := range devices {
		for _, reading := range d.Readings {
			ref := formula.Ref{Group: d.name, Name: reading.Name}
			p.gauges[ref] = gauge{ref: ref, kind: reading.Kind, maxAge: reading.MaxAge, advice: reading.Advice}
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
			g := p.gauges[ref]
			if g.at, g.value = now.Add(-sample.Age), formula.FromDriver(sample.Value); sample.Value.Kind != g.kind {
				g.value = action.Value{}
			}
			if g.unknown, g.awaited = sample.Unknown, sample.Awaited && sample.Unknown != ""; sample.Awaited {
				g.at, g.value = time.Time{}, action.Value{}
			}
			p.gauges[ref] = g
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

func (p *panel) setFault(fault error) { p.change(func() { p.fault = fault }) }

func (p *panel) onChange(notify func()) { p.change(func() { p.notify = notify }) }

// listen calls heard now and after every change, until it is told to leave.
func (p *panel) listen(heard func()) (leave func()) {
	p.change(func() { p.listeners[&heard] = true })
	return func() { p.change(func() { delete(p.listeners, &heard) }) }
}

func (p *panel) change(apply func()) {
	p.turn.Lock()
	defer p.turn.Unlock()
	p.mu.Lock()
	apply()
	p.mu.Unlock()
	p.notify() // the monitor hears first
	for heard := range p.listeners {
		(*heard)()
	}
}

// A moment is the panel as it stood.
type moment struct {
	gauges map[formula.Ref]gauge
	fault  error
	at     time.Time
}

func (p *panel) now() moment {
	p.mu.Lock()
	defer p.mu.Unlock()
	return moment{p.gauges, p.fault, time.Now()}
}

func (m moment) value(ref formula.Ref) (action.Value, error) {
	g := m.gauges[ref]
	if g.unknown != "" {
		return action.Value{}, fmt.Errorf("%s is unknown: %s", ref, g.unknown)
	}
	if g.at.IsZero() {
		return g.value, fmt.Errorf("%s has not been read", ref)
	}
	if g.value.IsNull() {
		return g.value, fmt.Errorf("%s was last read as something other than %s", ref, g.kind)
	}
	if age := m.at.Sub(g.at); age > g.maxAge {
		return action.Value{}, fmt.Errorf("%s is stale: it was read %s ago, and lasts %s", ref, age.Round(time.Millisecond), g.maxAge)
	}
	return g.value, nil
}
