package loop

import (
	"cmp"
	"context"
	"slices"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

const (
	// handoffRefresh is how often the world is observed while a person decides.
	handoffRefresh = 500 * time.Millisecond
	// handoffTexts is how many bytes of the long texts that person is shown.
	handoffTexts = 2000
)

// A Handoff is the question put to a person while the robot stands still.
type Handoff struct {
	Reason ending.Reason `json:"reason"`
	Detail string        `json:"detail"`
	Step   int           `json:"step"`
	Pick   action.Call   `json:"pick"` // the model's last
	Odds   []Odds        `json:"odds"` // the model's, likeliest first
	Facts  action.Fields `json:"facts"`
	Images []trace.Image `json:"images,omitempty"` // what the cameras see now
	// Judgments are all that the pick rested on, its values too.
	Judgments []gate.Judgment `json:"judgments"`
	// Offers are what can be chosen now. They include finish if the task has no `done`.
	Offers action.Offers `json:"offers"`
}

// Odds are the model's probability for one next action.
type Odds struct {
	Action      string  `json:"action"`
	Probability float64 `json:"p"`
}

// A Choice is a person's answer to a Handoff. To abort, stop the run.
type Choice struct {
	Call action.Call // with no Action, the model is asked again
	// Settle is told nil if the choice is taken, and otherwise why the wait goes on.
	Settle func(error)
}

// pause reports whether a person held the run up here, and has the devices live again if so.
func (r *Run) pause() (bool, error) {
	paused, err := r.waitOutPauses()
	if paused && err == nil {
		err = r.enable()
	}
	return paused, err
}

// waitOutPauses returns when none is due. It leaves nothing live after one.
func (r *Run) waitOutPauses() (paused bool, err error) {
	for wait := r.config.Pause(); wait != nil; wait = r.config.Pause() {
		if paused, err = true, r.waitOut(wait); err != nil {
			break
		}
	}
	return paused, err
}

// waitOut is one pause. It is a stop that can be lifted, since whoever pauses a
// robot may walk up to it, and an output or a spindle would otherwise run on.
func (r *Run) waitOut(wait func(context.Context)) error {
	began := time.Now()
	report, lift := r.hold(ending.Because(ending.Operator, "an operator paused the run"))
	if err := context.Cause(r.latch.Armed()); err != nil {
		return err
	}
	held := trace.StopOf(report)
	held.Waiting = true
	if err := r.recorder.record(held); err != nil {
		return err
	}
	wait(r.latch.Armed())
	if err := r.loadModel(); err != nil {
		return err
	}
	lift()
	return r.resumed(trace.AfterPause, began)
}

func (r *Run) hold(cause ending.Cause) (report stop.Report, lift func()) {
	r.config.Stopping(cause, false)
	return r.latch.Hold(cause)
}

func (r *Run) resumed(after string, since time.Time) error {
	if err := context.Cause(r.latch.Armed()); err != nil { // that is what ended the wait
		return err
	}
	return r.recorder.record(&trace.Resumed{Step: r.steps, After: after, WaitedMS: trace.Milliseconds(time.Since(since))})
}

// handOff stops the robot, and then waits for a person if there is one to ask.
// The monitor goes on watching, and whatever trips the latch ends the wait.
func (r *Run) handOff(last *trace.Decision, cause ending.Cause) error {
	if r.config.Handoff == nil || r.steps >= r.config.Limits.Steps {
		return r.endOn(last, cause)
	}
	report, lift := r.hold(cause)
	if r.latch.Armed().Err() != nil {
		return r.endOn(last, cause)
	}
	failure, endActing := "", r.beginActing()
	report = r.latch.Keep(report, func() { failure = r.afterStop(r.latch.Armed()) })
	if endActing(); !report.Confirmed() || r.latch.Armed().Err() != nil {
		return r.endOn(last, cause)
	}
	held := trace.StopOf(report)
	held.Waiting, held.OnStop = true, failure
	if err := cmp.Or(r.recorder.record(last), r.recorder.record(held)); err != nil {
		return err
	}
	began := time.Now()
	chosen, err := r.await(Handoff{Reason: cause.Reason, Detail: cause.Detail, Step: last.Step, Pick: last.Call, Odds: oddsOf(last), Judgments: last.Judgments})
	if err != nil {
		return err
	}
	if chosen.Action != "" {
		r.steps++
	}
	if chosen.Action == action.Finish {
		return r.endOn(chosen.Decision, ending.Because(ending.GoalReached, "the operator judged the goal reached"))
	}
	if chosen.execute == nil { // an action that a person has chosen does not wait for the model
		if err := r.loadModel(); err != nil {
			return err
		}
	}
	lift()
	r.gate.Forgive()
	r.refusals, r.recent = 0, repeats{}
	if chosen.execute == nil {
		if err := r.resumed(trace.AfterHandoff, began); err != nil {
			return err
		}
		return r.enableAfterPauses()
	}
	if err := r.enable(); err != nil {
		return err
	}
	_, err = r.execute(chosen.Decision, r.recheckedAgain(chosen.Call))
	return err
}

// recheckedAgain carries out a person's choice if it still holds, since enabling the devices took time.
func (r *Run) recheckedAgain(call action.Call) env.Execute {
	return func(permit context.Context) (env.Result, error) {
		execute, err := r.config.Env.Recheck(permit, call)
		if err = cmp.Or(permit.Err(), err); isUnmet(err) {
			return env.Result{Text: "not started, because " + err.Error()}, nil
		} else if err != nil {
			return env.Result{}, err
		}
		return execute(permit)
	}
}

// chosen is a choice that has passed its checks.
type chosen struct {
	*trace.Decision
	execute env.Execute // nil if there is nothing to run
}

// await returns the first choice that can be taken.
func (r *Run) await(handoff Handoff) (chosen, error) {
	waiting, over := context.WithCancel(r.latch.Armed())
	defer over()
	for latest := r.keepLooking(waiting); ; {
		handoff.Images = latest()
		seen, err := r.observe()
		if err != nil {
			return chosen{}, err
		} else if seen.Done {
			return chosen{}, ending.Because(ending.EnvironmentTerminal, "the task is done")
		}
		if !r.config.Task.Measured {
			seen.Offers = append(slices.Clip(seen.Offers), action.Action{Name: action.Finish, Description: "End the task as done.", Risk: action.Read})
		}
		texts, _ := shortened(seen.Texts, handoffTexts)
		handoff.Facts, handoff.Offers = append(slices.Clip(seen.Facts), texts...), append(action.Offers{}, seen.Offers...)
		ctx, cancel := context.WithTimeout(r.latch.Armed(), handoffRefresh)
		choice, made := r.config.Handoff(ctx, handoff)
		cancel()
		if !made {
			continue
		}
		checked, err := r.check(choice.Call, seen)
		err = cmp.Or(context.Cause(r.latch.Armed()), err)
		if choice.Settle(err); err == nil {
			return checked, nil
		}
	}
}

// check holds a person's choice to all that the model's is held to, but the gate.
func (r *Run) check(call action.Call, seen env.Observation) (chosen, error) {
	c := chosen{Decision: &trace.Decision{}}
	if call.Action == "" {
		return c, nil
	}
	call, err := seen.Offers.Complete(call)
	if err == nil && call.Action != action.Finish {
		c.execute, err = r.recheck(call)
	}
	if err != nil {
		return c, err
	}
	offer, _ := seen.Offers.Find(call.Action)
	c.Decision = &trace.Decision{
		Asked: trace.Asked{
			Step: r.steps, State: model.State{Goal: r.config.Task.Goal, Observation: seen.Facts, History: []string{}},
			Withheld: append([]action.Withheld{}, seen.Withheld...), Answers: model.Answers{},
		},
		Call: call, By: trace.ByOperator, Judgments: []gate.Judgment{},
		Ruling: gate.Ruling{Risk: offer.Risk, Verdict: gate.Run},
	}
	if call.Action == action.Finish {
		c.Verdict = gate.Finish
	}
	return c, nil
}

func oddsOf(decision *trace.Decision) []Odds {
	var odds []Odds
	for _, option := range decision.Questions[0].Criteria {
		odds = append(odds, Odds{option.Name, decision.Answers[prompt.NextAction].Probabilities[option.Name]})
	}
	slices.SortStableFunc(odds, func(a, b Odds) int { return cmp.Compare(b.Probability, a.Probability) })
	return odds
}
