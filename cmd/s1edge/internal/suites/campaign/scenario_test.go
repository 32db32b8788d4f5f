package campaign

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A scenario is a robot, its task and its model.
type scenario struct {
	seed        uint64
	realTime    bool
	devices     []device // in the order of their jobs
	measured    bool     // the task has a `done`
	gate        map[string]float64
	deadline    time.Duration // the model's
	steps       int
	time        time.Duration
	tightLimits bool // its limits may end it before the task is done
	modelKind   modelKind
}

// parts are entries for the robot file's sections, by the section's key.
// Those under "done" are conditions.
type parts map[string][]string

// drawScenario draws a robot that has a family of the kind that `with` names. In
// real time there are no pins, and whatever a busy machine could trip is set out of reach.
func drawScenario(seed uint64, d random, with string, realTime bool) scenario {
	s := scenario{
		seed: seed, realTime: realTime, measured: d.chance(0.8),
		gate:     map[string]float64{"write": oneOf(d, 0.6, 0.7, 0.8), "destructive": oneOf(d, 0.85, 0.9, 0.95)},
		deadline: d.millis(200, 600), steps: 20, time: time.Minute,
		modelKind: oneOf(d, steady, steady, noisy, erratic),
	}
	pool := slices.DeleteFunc(slices.Clone(families), func(f family) bool { return realTime && !f.is(onCable) })
	lead := oneOf(d, slices.DeleteFunc(slices.Clone(pool), func(f family) bool { return !f.is(with) })...)
	for _, f := range pool {
		if f.name == lead.name || d.chance(0.7/float64(len(pool))) {
			s.devices = append(s.devices, f.draw(d.fork(), realTime))
		}
	}
	if realTime {
		s.deadline, s.time, s.modelKind = time.Hour, time.Hour, steady
		return s
	}
	d.Shuffle(len(s.devices), func(i, j int) { s.devices[i], s.devices[j] = s.devices[j], s.devices[i] })
	switch {
	case d.chance(0.05):
		s.tightLimits, s.time = true, d.millis(100, 2000)
	case s.modelKind != steady:
		s.tightLimits, s.steps = true, d.between(2, 4)
	}
	return s
}

// robotFile writes the scenario out, with the real drivers or with their hooks.
func (s scenario) robotFile(withHooks bool) string {
	all := parts{}
	for _, d := range s.devices {
		prefix := ""
		if withHooks {
			prefix = hookedPrefix(d)
		}
		for section, entries := range d.parts(prefix + familyOf(d).driver.Name) {
			all[section] = append(all[section], entries...)
		}
	}
	var file strings.Builder
	file.WriteString("board: pi5\n") // for its four PWM channels
	for _, section := range []string{"devices", "memory", "facts", "interlocks", "actions", "on_stop", "sim"} {
		if len(all[section]) > 0 {
			fmt.Fprintf(&file, "%s:\n  %s\n", section, strings.Join(all[section], "\n  "))
		}
	}
	file.WriteString("tasks:\n  work:\n    goal: Do every job.\n")
	if s.measured {
		fmt.Fprintf(&file, "    done: %s\n", strings.Join(all["done"], " and "))
	}
	fmt.Fprintf(&file, "gate: {write: %g, destructive: %g}\n", s.gate["write"], s.gate["destructive"])
	fmt.Fprintf(&file, "limits: {steps: %d, time: %s}\nmodel: {deadline: %s}\nsentinel: {heartbeat: 2s}\n", s.steps, s.time, s.deadline)
	return file.String()
}

func familyOf(d device) family {
	return families[slices.IndexFunc(families, func(f family) bool { return f.name == d.common().name })]
}
