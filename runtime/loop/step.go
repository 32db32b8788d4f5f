package loop

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/trace"
)

// step takes the loop round once. It returns nil to go on.
func (r *Run) step() error {
	if _, err := r.pause(); err != nil {
		return err
	}
	seen, err := r.observe()
	switch {
	case err != nil:
		return err
	case seen.Done:
		return ending.Because(ending.EnvironmentTerminal, "the task is done")
	case r.steps >= r.config.Limits.Steps:
		return ending.Because(ending.MaxSteps, "the run reached its limit of %d steps", r.steps)
	case len(seen.Offers) == 0 && r.config.Task.Measured:
		return ending.Because(ending.NoActionOffered, "the task is not done, and no action is on offer%s", whyNot(seen.Withheld))
	}
	decision, offers, err := r.ask(seen)
	if err != nil {
		return err
	}
	pick := gate.Pick{Call: decision.Call, Judgments: decision.Judgments}
	if cause, raised := r.guardStop(decision.Answers); raised { // whatever was picked, and even if a pause is due
		r.steps++
		decision.Ruling = r.gate.Rule(seen.Facts, offers, pick)
		r.overrule(decision, trace.ByGuard, cause.Detail)
		return r.endOn(decision, cause)
	}
	if paused, err := r.pause(); err != nil || paused {
		// The answer was for a moment that has passed.
		return cmp.Or(err, r.recorder.record(&trace.Unanswered{Asked: decision.Asked, Error: "set aside for a pause"}))
	}
	r.steps++
	decision.Ruling = r.gate.Rule(seen.Facts, offers, pick)
	switch decision.Verdict {
	case gate.Run:
		return r.act(decision, seen)
	case gate.Escalate:
		return r.handOff(decision, ending.Because(ending.EscalationRequested, "%s asked for a person", r.config.Model.Name()))
	case gate.Finish:
		return r.endOn(decision, ending.Because(ending.GoalReached, "%s judged the goal reached", r.config.Model.Name()))
	default:
		return r.refuse(decision)
	}
}

func (r *Run) observe() (env.Observation, error) {
	seen, err := fetch(r, r.config.Env.Observe)
	r.goalMet = seen.GoalMet
	return seen, err
}

func whyNot(withheld []action.Withheld) string {
	why := ""
	for _, w := range withheld {
		if w.Param == "" {
			why += "; " + w.Action + ": " + w.Why
		}
	}
	return why
}

// endOn records a run's last decision. The stop comes first: it needs no disk.
func (r *Run) endOn(decision *trace.Decision, cause ending.Cause) error {
	r.latch.Trip(cause)
	_ = r.recorder.record(decision) // a failure shows again on the stop's record
	return cause
}

func (r *Run) refuse(decision *trace.Decision) error {
	r.history.Add(decision.Step, decision.Call, "was refused and did not happen: "+decision.Why)
	if r.refusals++; r.refusals < r.config.Limits.Refusals {
		return r.recorder.record(decision)
	}
	reason := ending.NoConfidentAction
	if decision.Action == action.Finish {
		reason = ending.FinishUnconfirmed
	}
	return r.handOff(decision, ending.Because(reason, "%d in a row of the model's picks were refused; the last was %s: %s",
		r.refusals, decision.Call, decision.Why))
}

// act takes a pick that passed the gate through its last checks, and runs it.
func (r *Run) act(decision *trace.Decision, seen env.Observation) error {
	if decision.Action == action.ReadOutput && r.readsBack() {
		return r.readBack(decision)
	}
	offer, _ := seen.Offers.Find(decision.Action)
	if r.recent.stuck(seen.Facts, decision.Call, offer.Repeats) {
		r.overrule(decision, trace.ByRepeats, "it has been done on the same facts already")
		if r.about.Shadow {
			return r.endOn(decision, ending.Because(ending.ShadowEnded, "%s would have run; a shadow run moves nothing, so it came up again", decision.Call))
		}
		return r.endOn(decision, ending.Because(ending.RepeatedAction, "%s came up again, and the facts were as before", decision.Call))
	}
	execute, err := r.recheck(decision.Call)
	if err != nil {
		r.overrule(decision, trace.ByRecheck, "it failed its recheck: "+err.Error())
		if isUnmet(err) {
			return r.refuse(decision)
		}
		return r.endOn(decision, ending.Of(err, ending.EnvironmentError))
	}
	r.recent.add(seen.Facts, decision.Call)
	_, err = r.execute(decision, execute)
	return err
}

func (r *Run) overrule(decision *trace.Decision, by, why string) {
	decision.Ruling, decision.RefusedBy = r.gate.Overrule(decision.Call, decision.Ruling, why), by
}

func (r *Run) recheck(call action.Call) (env.Execute, error) {
	return fetch(r, func(ctx context.Context) (env.Execute, error) { return r.config.Env.Recheck(ctx, call) })
}

func isUnmet(err error) bool {
	_, unmet := errors.AsType[env.Unmet](err)
	return unmet
}

// execute writes a decision down, and only then carries it out.
func (r *Run) execute(decision *trace.Decision, execute env.Execute) (env.Result, error) {
	if err := r.recorder.record(decision); err != nil {
		return env.Result{}, err
	}
	if r.refusals = 0; !r.about.Shadow {
		r.executed++
	}
	began := time.Now()
	result, err := actuate(r, execute)
	took := time.Since(began)
	if err != nil {
		cause := r.fail(err, ending.EnvironmentError)
		_ = r.conclude(decision, env.Result{Text: strings.TrimSpace("interrupted: " + cause.Detail + " " + strings.TrimSpace(result.Text))}, took) // the run is ending already, for a better reason
		return result, cause
	}
	r.noteOutput(decision.Call, &result)
	return result, r.conclude(decision, result, took)
}

// conclude tells the model and the trace how an action went.
func (r *Run) conclude(decision *trace.Decision, result env.Result, took time.Duration) error {
	outcome := "succeeded: " + result.Text
	if !result.OK {
		outcome = "failed: " + result.Text
	} else if result.Routine {
		outcome = "succeeded"
	}
	shadow := r.about.Shadow && !result.OK // a read-back is carried out even there
	if !shadow {                           // told that it failed, the model would pick otherwise
		r.history.Add(decision.Step, decision.Call, outcome)
	}
	return r.recorder.record(&trace.Result{Step: decision.Step, OK: result.OK, Text: result.Text, DurationMS: trace.Milliseconds(took), Shadow: shadow})
}
