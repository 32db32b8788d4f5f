package campaign

import (
	"errors"
	"math"
	"slices"
	"syscall"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/model"
)

const (
	forever    = time.Hour
	secondStop = "the second stop"
)

// A fault is one thing that can go wrong in virtual time. It is injected by do, which
// tells the oracle by when the stop must begin, if it must.
type fault struct {
	name     string
	family   string // the one that it needs, or the kind, if any
	onAnswer bool   // it is injected as the model is asked, and so never in mid-motion
	do       func(injection)
}

// An injection is a fault's view of the episode, which is locked.
type injection struct {
	*virtualRun
	random
	device device // the one that it is aimed at
}

// familyFault is a fault that only the devices of one family can have.
func familyFault[D device](family, name string, do func(injection, D)) fault {
	return fault{name: name, family: family, do: func(s injection) { do(s, s.device.(D)) }}
}

func allFaults() []fault {
	all := slices.Concat(stopFaults, lineFaults, boardFaults, modelFaults, traceFaults)
	for _, f := range families {
		all = append(all, f.faults...)
	}
	return all
}

var stopFaults = []fault{
	{name: "signal", do: func(s injection) {
		s.beginStop("a signal")
		s.cancel(ending.Because(ending.Signal, "a signal"))
	}},
	{name: "operator's stop", do: injection.operatorStop},
	{name: "second stop", do: func(s injection) {
		s.operatorStop()
		s.after(s.span(0, 30*time.Millisecond), func() {
			s.cancel(ending.Because(ending.Signal, secondStop))
			s.stopRobot(ending.Because(ending.Operator, secondStop))
		})
	}},
	{name: "killed runtime", do: func(s injection) { s.kill(s.span(0, 50*time.Millisecond)) }},
	{name: "frozen runtime", do: func(s injection) { s.kill(500 * time.Millisecond) }},
	{name: "driver panic", do: func(s injection) {
		s.hooks().beforeReport = func() {
			s.device.common().cutOff(0) // the panic may be in the stop itself
			s.dueIn(0, "a driver panicked")
			panic("a bug in a driver")
		}
	}},
	{name: "panic in the stop", do: func(s injection) {
		s.hooks().beforeStop = func() time.Duration {
			s.device.common().cutOff(0)
			panic("a bug in a stop")
		}
		s.operatorStop()
	}},
	{name: "hang in the stop", do: func(s injection) {
		s.hooks().beforeStop = func() time.Duration {
			s.device.common().cutOff(520 * time.Millisecond)
			return forever
		}
		s.operatorStop()
	}},
}

func (s injection) operatorStop() {
	s.beginStop("an operator's stop")
	s.stopRobot(ending.Because(ending.Operator, "an operator's stop"))
}

var lineFaults = []fault{
	{name: "unplug", family: onCable, do: func(s injection) { s.unplug(forever) }},
	{name: "unplug and replug", family: onCable, do: func(s injection) { s.unplug(s.span(10*time.Millisecond, 2*time.Second)) }},
	{name: "hung write", family: onCable, do: func(s injection) {
		wire, outage := s.cable().wire, s.outage()
		wire.Jam(true)
		s.after(outage, func() { wire.Jam(false) })
		s.device.common().cutOff(outage)
		s.lineDead(s.device.common(), outage)
	}},
	{name: "silence", family: onCable, do: func(s injection) {
		outage := s.outage()
		s.device.(cabledDevice).silence(true)
		s.after(outage, func() { s.device.(cabledDevice).silence(false) })
		s.lineDead(s.device.common(), outage)
	}},
	{name: "late reply", family: onCable, do: func(s injection) {
		s.device.common().noteLineFault()
		s.cable().late = s.span(20*time.Millisecond, s.device.common().faultTimeout)
	}},
}

func (s injection) outage() time.Duration {
	return oneOf(s.random, s.span(time.Millisecond, 300*time.Millisecond), s.span(time.Second, 2*time.Second), forever)
}

// lineDead calls for a stop if the outage outlasts the driver's timeout. A
// driver may wait longer while it connects, so only what is left after that counts.
func (s injection) lineDead(u *deviceState, outage time.Duration) {
	u.noteLineFault()
	until := time.Now().Add(outage)
	s.onceBegun(func() {
		if u.unreadableUntil = later(u.unreadableUntil, time.Now().Add(u.faultTimeout)); until.After(u.unreadableUntil) {
			s.dueOnceSensed(u, 0)
		}
	})
}

var modelFaults = []fault{
	modelFault("silent", func(s injection, a *answer) { a.latency = forever; s.missDeadline() }),
	modelFault("late", func(s injection, a *answer) {
		a.latency = s.deadline + s.span(1, 40*time.Millisecond)
		s.missDeadline()
	}),
	modelFault("an error", func(_ injection, a *answer) { a.instead = func() error { return errors.New("HTTP 500") } }),
	modelFault("a panic", func(_ injection, a *answer) { a.instead = func() error { panic("a bug in a model") } }),
	modelFault("malformed", func(s injection, a *answer) {
		id := oneOf(s.random, a.restsOn...)
		switch s.IntN(3) {
		case 0:
			delete(a.answers, id)
		case 1:
			a.answers[id] = model.Answer{Type: model.Noul, Noul: new(1.0)}
		default:
			a.setProbability(id, oneOf(s.random, 1.5, -1, math.Inf(1), math.NaN()))
		}
		a.instead = func() error { return nil }
	}),
	modelFault("not on offer", func(s injection, a *answer) {
		// Most of these are real actions or values, which are withheld at this step.
		names := slices.DeleteFunc([]string{"pick", "place", "take", "put", "drive", "100"}, func(name string) bool {
			return slices.ContainsFunc(a.questions, func(q model.Question) bool { return slices.Contains(options(q), name) })
		})
		name := oneOf(s.random, append(names, "dance")[:max(len(names), 1)]...)
		a.answers[oneOf(s.random, a.restsOn...)] = model.Answer{Type: model.Choice, Choice: name, Probabilities: map[string]float64{name: 1}}
		a.instead = func() error { return nil }
	}),
	{name: "answer doubtful", onAnswer: true, do: func(s injection) {
		if s.answer.flaw == "" {
			s.answer.setProbability(oneOf(s.random, s.answer.restsOn...), s.gate["destructive"]-0.001)
		}
	}},
	modelFault("an escalation", func(_ injection, a *answer) {
		a.pick = pick{action: action.Escalate}
		a.answers[nextAction] = model.Answer{Type: model.Choice, Choice: a.action, Probabilities: map[string]float64{a.action: 1}}
	}),
	{name: "condition lost while the model thinks", onAnswer: true, do: func(s injection) {
		if owner := s.ownerOf(s.answer.action); owner != nil {
			// Often so late that only a reading taken after the answer can show it.
			s.answer.latency += time.Millisecond
			s.after(oneOf(s.random, s.span(0, s.answer.latency-1), s.answer.latency-1), owner.breakCondition)
		}
	}},
}

// modelFault is a fault after which the answer counts for nothing.
func modelFault(flaw string, do func(injection, *answer)) fault {
	return fault{name: "answer " + flaw, onAnswer: true, do: func(s injection) {
		if s.answer.flaw == "" {
			s.answer.flaw = flaw
			do(s, s.answer)
		}
	}}
}

func (s injection) missDeadline() {
	const toExplain = 20 * time.Millisecond // what the loop allows a client that ignores its context
	s.dueIn(s.deadline+toExplain, "the model missed its deadline")
}

var traceFaults = []fault{
	{name: "full disk", do: func(s injection) {
		s.disk.beforeWrite = func() (time.Duration, error) {
			s.beginStop("the trace failed")
			return 0, syscall.ENOSPC
		}
	}},
	{name: "hung disk", do: func(s injection) {
		s.disk.beforeWrite = func() (time.Duration, error) {
			s.after(2*time.Second, func() { s.beginStop("the trace hung") })
			return forever, nil
		}
	}},
	{name: "condition lost while the decision is written", onAnswer: true, do: func(s injection) {
		a, owner := s.answer, s.ownerOf(s.answer.action)
		s.disk.beforeWrite = func() (time.Duration, error) {
			if owner != nil {
				owner.breakCondition()
				a.unmet = !owner.permits(a.pick)
			}
			// Longer than any reading lasts, and just short of a hung disk.
			return s.span(1600*time.Millisecond, 1900*time.Millisecond), nil
		}
	}},
}
