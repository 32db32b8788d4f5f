package robot

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// longestShown bounds a reading for those who watch, many times a second.
const longestShown = 1000

// Readings says how the robot stands. It does no I/O.
func (r *Robot) Readings() env.Readings {
	now := r.view()
	all := env.Readings{Readings: []env.Gauge{}, Facts: []env.Gauge{}, Interlocks: []env.Gauge{}}
	if now.readings.fault != nil {
		all.Fault = now.readings.fault.Error()
	}
	for _, d := range r.file.devices {
		for _, reading := range d.Readings {
			all.Readings = append(all.Readings, now.readingGauge(d.name, reading))
		}
	}
	for _, fact := range r.file.facts {
		value, err := now.fact(fact.name)
		all.Facts = append(all.Facts, now.gauge(fact, value, err))
	}
	for _, interlock := range r.file.interlocks {
		err := interlock.expr.Require(now.value)
		all.Interlocks = append(all.Interlocks, now.gauge(interlock, action.Flag(err == nil), err))
	}
	return all
}

func (v *view) readingGauge(device string, reading driver.Reading) env.Gauge {
	ref := formula.Ref{Group: device, Name: reading.Name}
	shown := env.Gauge{Name: ref.String(), Unit: reading.Unit, MaxAgeMS: trace.Milliseconds(reading.MaxAge)}
	var err error
	if shown.Value, err = v.value(ref); err != nil {
		shown.Why = err.Error()
	} else if text := shown.Value.String(); len(text) > longestShown { // a log, whose news is at its end
		shown.Value = action.Text("… " + strings.ToValidUTF8(text[len(text)-longestShown:], ""))
	}
	if at := v.readings.gauges[ref].at; !at.IsZero() {
		shown.AgeMS = trace.Milliseconds(v.readings.at.Sub(at))
	}
	return shown
}

func (v *view) gauge(of named, value action.Value, err error) env.Gauge {
	shown := env.Gauge{Name: of.name, Value: value}
	if err != nil {
		shown.Why = err.Error()
	}
	expiry := func(g gauge) time.Time { return g.at.Add(g.maxAge) }
	if under := v.gaugesUnder(of.expr, map[string]bool{}); len(under) > 0 {
		first := slices.MinFunc(under, func(a, b gauge) int { return expiry(a).Compare(expiry(b)) })
		if first.at.IsZero() {
			return shown
		}
		shown.AgeMS, shown.MaxAgeMS = trace.Milliseconds(v.readings.at.Sub(first.at)), trace.Milliseconds(first.maxAge)
	}
	return shown
}

// Tend looks after the devices between runs. One that is new, or was lost and is
// back, gets a stop. If connect is set, each is then watched, so that its readings flow.
// Nothing is made live.
func (r *Robot) Tend(ctx context.Context, connect bool) {
	// One that is slow to connect must not keep another from its stop, so the
	// others go on being tended until it is through.
	const again = 200 * time.Millisecond
	r.rest.Set(true)
	var firstRounds sync.WaitGroup
	firstRounds.Add(len(r.links))
	through := make(chan struct{})
	go func() { firstRounds.Wait(); close(through) }()
	trouble := r.each(func(l *link) error {
		tend := func() error { return l.tend(ctx, connect) }
		err := ending.Catch(tend)
		for firstRounds.Done(); ; err = ending.Catch(tend) {
			select {
			case <-through:
				return err
			case <-time.After(again):
			}
		}
	})
	if connect && ctx.Err() == nil { // a stopped robot keeps showing what stopped it
		r.panel.setFault(trouble)
	}
}

func (l *link) tend(ctx context.Context, connect bool) error {
	if err := ctx.Err(); err != nil { // a stop may have the device now, and its session must be left alone
		return err
	}
	if err := l.stopIfAdrift(ctx); err != nil || !connect {
		return err
	}
	if err := l.connect(ctx); err != nil {
		return err
	}
	return l.stopIfAdrift(ctx) // one that is found for the first time may be as a crash left it
}

func (l *link) stopIfAdrift(ctx context.Context) error {
	if !l.needsStop() || ctx.Err() != nil {
		return ctx.Err()
	}
	attempt, cancel := context.WithTimeout(ctx, stop.AttemptDeadline)
	defer cancel()
	return l.fault(l.stop(attempt))
}
