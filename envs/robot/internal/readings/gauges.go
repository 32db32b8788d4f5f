package readings

import (
	"slices"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/trace"
)

// longestShown bounds a reading for those who watch, many times a second. Objects
// are drawn, so they go whole: their driver bounds them.
const longestShown = 1000

// Gauges says how the robot stands, for those who watch it.
func (v *View) Gauges() env.Readings {
	all := env.Readings{Readings: []env.Gauge{}, Facts: []env.Gauge{}, Interlocks: []env.Gauge{}}
	if v.Readings.Fault != nil {
		all.Fault = v.Readings.Fault.Error()
	}
	for _, d := range v.file.Devices {
		for _, reading := range d.Readings {
			all.Readings = append(all.Readings, v.readingGauge(d.Name, reading))
		}
		if d.Geometry != nil {
			all.Tables = append(all.Tables, v.table(d))
		}
	}
	for _, fact := range v.file.Facts {
		value, err := v.fact(fact.Name)
		all.Facts = append(all.Facts, v.gauge(fact, value, err))
	}
	for _, interlock := range v.file.Interlocks {
		err := interlock.Expr.Require(v.Value)
		all.Interlocks = append(all.Interlocks, v.gauge(interlock, action.Flag(err == nil), err))
	}
	return all
}

func (v *View) table(arm *robotfile.Device) env.Table {
	table := env.Table{Arm: arm.Name, Workspace: env.Box(arm.Geometry.Workspace)}
	for _, box := range arm.Geometry.KeepOut {
		table.KeepOut = append(table.KeepOut, env.Box(box))
	}
	for _, d := range v.file.Devices {
		for _, reading := range d.Readings {
			if reading.Kind == driver.KindObjects {
				table.Objects = append(table.Objects, formula.Ref{Group: d.Name, Name: reading.Name}.String())
			}
		}
	}
	return table
}

func (v *View) readingGauge(device string, reading driver.Reading) env.Gauge {
	ref := formula.Ref{Group: device, Name: reading.Name}
	shown := env.Gauge{Name: ref.String(), Unit: reading.Unit, MaxAgeMS: trace.Milliseconds(reading.MaxAge)}
	var err error
	if shown.Value, err = v.Value(ref); err != nil {
		shown.Why = err.Error()
	} else if text := shown.Value.String(); len(text) > longestShown && reading.Kind != driver.KindObjects { // a log, whose news is at its end
		shown.Value = action.Text("… " + strings.ToValidUTF8(text[len(text)-longestShown:], ""))
	}
	if at := v.Readings.latest[ref].at; !at.IsZero() {
		shown.AgeMS = trace.Milliseconds(v.Readings.at.Sub(at))
	}
	return shown
}

func (v *View) gauge(of robotfile.Named, value action.Value, err error) env.Gauge {
	shown := env.Gauge{Name: of.Name, Value: value}
	if err != nil {
		shown.Why = err.Error()
	}
	expiry := func(r entry) time.Time { return r.at.Add(r.maxAge) }
	if under := v.readingsUnder(of.Expr, map[string]bool{}); len(under) > 0 {
		first := slices.MinFunc(under, func(a, b entry) int { return expiry(a).Compare(expiry(b)) })
		if !first.at.IsZero() {
			shown.AgeMS, shown.MaxAgeMS = trace.Milliseconds(v.Readings.at.Sub(first.at)), trace.Milliseconds(first.maxAge)
		}
	}
	return shown
}
