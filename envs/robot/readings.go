package robot

import (
	"slices"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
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
