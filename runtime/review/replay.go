// Package review puts recorded runs through the gate again. It knows no
// environment, so it can touch no device.
package review

import (
	"context"
	"fmt"
	"sync"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

// A Replay says how recorded decisions are judged again.
type Replay struct {
	Gate gate.Thresholds
	// Model, if set, is asked the recorded questions, in place of the recorded answers.
	Model    model.Model
	Deadline time.Duration // of each of its answers
}

// A Step is one recorded decision, and what becomes of it now. A person's
// choice is not judged, so it has only Was.
type Step struct {
	Was    *trace.Decision
	Call   action.Call
	Ruling gate.Ruling
	Own    float64 // the picked action's own threshold, if it has one
	Usage  model.Usage
	Err    error // why there is no answer fit to judge
}

// ByPerson reports whether an operator made the decision.
func (s Step) ByPerson() bool { return s.Was.By == trace.ByOperator }

// SamePick reports whether the pick is the recorded one.
func (s Step) SamePick() bool { return s.Err == nil && s.Call.Equal(s.Was.Call) }

// Agrees reports whether the pick and its verdict are the recorded ones.
func (s Step) Agrees() bool { return s.SamePick() && s.Ruling.Verdict == s.Was.Verdict }

// Run visits each decision of a trace, until visit fails or ctx is done.
func (r Replay) Run(ctx context.Context, records *trace.Reader, visit func(Step) error) error {
	judge := gate.New(r.Gate)
	checkSight := sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(ctx, 2*r.Deadline)
		defer cancel()
		return model.CheckSight(ctx, r.Model)
	})
	return records.Each(func(record trace.Record) error {
		switch record := record.(type) {
		case *trace.Resumed:
			if record.After == trace.AfterHandoff {
				judge.Forgive()
			}
		case *trace.Decision:
			step := Step{Was: record}
			switch {
			case step.ByPerson():
				judge.Forgive()
			case r.Model != nil && len(record.Images) > 0 && !rules.StandsIn(r.Model.Name()) && checkSight() != nil:
				return checkSight()
			default:
				step.Err = r.rule(ctx, judge, records, &step)
			}
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return visit(step)
		}
		return nil
	})
}

func (r Replay) rule(ctx context.Context, judge *gate.Gate, records *trace.Reader, step *Step) error {
	request, answers := requestOf(records.Header.Actions, step.Was), step.Was.Answers
	if r.Model != nil {
		for _, image := range step.Was.Images {
			jpeg, err := records.ReadImage(image)
			if err != nil {
				return err
			}
			request.Images = append(request.Images, model.Image{Name: image.Name, JPEG: jpeg})
		}
		ctx, cancel := context.WithTimeout(ctx, r.Deadline)
		defer cancel()
		reply, err := r.Model.Ask(ctx, request)
		if err != nil {
			return err
		}
		answers, step.Usage = reply.Answers, reply.Usage
	}
	pick, err := prompt.Pick(request, answers)
	if err != nil {
		return err
	}
	offer, _ := request.Offers.Find(pick.Call.Action)
	step.Call, step.Own, step.Ruling = pick.Call, offer.Gate, judge.Rule(factsOf(step.Was), request.Offers, pick)
	// What the world said against a pick cannot be asked again, so it stands.
	if by := step.Was.RefusedBy; by == trace.ByGuard || by != "" && step.SamePick() {
		step.Ruling = judge.Overrule(pick.Call, step.Ruling, step.Was.Why)
	}
	return nil
}

// Agreement counts how a replay compares with the record.
type Agreement struct {
	Steps, SamePick, Agree, Unanswered, ByPerson int
	Usage                                        model.Usage

	failing int // in a row
}

// Add counts a step. It fails once a model has failed so often that asking on is pointless.
func (a *Agreement) Add(step Step, asksModel bool) error {
	const patience = 3
	if step.ByPerson() {
		a.ByPerson++
		return nil
	}
	a.Steps++
	a.Usage = a.Usage.Plus(step.Usage)
	if step.SamePick() {
		a.SamePick++
	}
	if step.Agrees() {
		a.Agree++
	}
	if step.Err == nil {
		a.failing = 0
		return nil
	}
	a.Unanswered++
	if a.failing++; asksModel && a.failing == patience {
		return fmt.Errorf("the model failed %d times running, so the rest was not asked", patience)
	}
	return nil
}
