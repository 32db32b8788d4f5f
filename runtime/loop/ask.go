package loop

import (
	"context"
	"errors"
	"slices"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

// StatusFact is the fact by which the model is told that a measured task is
// not done. Models are surer of a last step when the state says so outright.
const StatusFact = "task_status"

// ask puts one step to the model. It returns the decision without its ruling,
// and the offers as they were asked.
func (r *Run) ask(seen env.Observation) (*trace.Decision, action.Offers, error) {
	asked := trace.Asked{Step: r.steps, Withheld: append([]action.Withheld{}, seen.Withheld...)}
	request, err := r.compile(seen, &asked)
	if err != nil {
		return nil, nil, ending.Of(err, ending.EnvironmentError)
	}
	pictures, err := r.look(r.latch.Armed()) // last, so that they are as fresh as can be
	if err != nil {
		return nil, nil, r.fail(err, ending.DeviceError)
	}
	asked.Images, request.Images = pictures.named, pictures.sent
	r.recorder.attach(pictures)
	began := time.Now()
	reply, err := r.askInTime(request)
	asked.State, asked.Questions, asked.LatencyMS = request.State, request.Questions, trace.Milliseconds(time.Since(began))
	asked.Model, asked.RequestID, asked.Answers, asked.Usage = reply.Model, reply.RequestID, reply.Answers, reply.Usage
	var pick gate.Pick
	if err == nil {
		pick, err = prompt.Pick(request, reply.Answers)
	}
	if err != nil {
		if cause, raised := r.guardStop(reply.Answers); raised { // whatever else is wrong with the reply
			err = ending.Because(cause.Reason, "%s; the reply was invalid too: %v", cause.Detail, err)
		}
		r.unheeded = len(reply.Answers) > 0
		cause := r.fail(err, ending.ModelError)
		_ = r.recorder.record(&trace.Unanswered{Asked: asked, Error: cause.Detail}) // the run is ending already
		return nil, nil, cause
	}
	return &trace.Decision{Asked: asked, Call: pick.Call, Judgments: pick.Judgments}, request.Offers, nil
}

// compile notes in asked what it leaves out.
func (r *Run) compile(seen env.Observation, asked *trace.Asked) (model.Request, error) {
	state := model.State{Goal: r.config.Task.Goal, Instructions: r.about.Instructions, Observation: seen.Facts}
	if r.config.Task.Measured {
		status := action.Field{Name: StatusFact, Value: action.Text("The task is not done yet.")}
		state.Observation = append(slices.Clip(seen.Facts), status)
	}
	r.showTexts(seen, &state, asked)
	state, stateCuts, err := prompt.Fit(state, r.history, r.config.Limits.StateTokens)
	offers, offerCuts := prompt.Trim(r.withReadBack(seen.Offers), r.config.Limits.Options)
	request := model.Request{State: state, Questions: r.questionsOn(offers), Offers: offers}
	asked.Cuts = slices.Concat(asked.Cuts, stateCuts, offerCuts)
	return request, err
}

// questionsOn compiles the offers, and adds the guards.
func (r *Run) questionsOn(offers action.Offers) model.Questions {
	questions := prompt.Questions(offers, !r.config.Task.Measured)
	// A question needs two options, and the rules have no other way to give up.
	if next := &questions[0]; r.about.NoEscalate && len(next.Criteria) > 2 && !rules.StandsIn(r.config.Model.Name()) {
		next.Criteria = next.Criteria[1:]
	}
	for _, guard := range r.about.Guards {
		questions = append(questions, guard.Question)
	}
	return questions
}

// askInTime holds the model to its deadline, even if it ignores its context.
// An answer that comes late is no answer.
func (r *Run) askInTime(request model.Request) (model.Reply, error) {
	const toExplain = 20 * time.Millisecond // for a client to say what it was waiting on
	deadline := r.config.Limits.Deadline
	r.modelUsed.Store(true)
	ctx, cancel := context.WithTimeout(r.latch.Permit(), deadline)
	defer cancel()
	reply, err := callBounded(ctx, toExplain, func(ctx context.Context) (model.Reply, error) { return r.config.Model.Ask(ctx, request) })
	if err == nil {
		err = ctx.Err()
	}
	switch {
	case err == context.DeadlineExceeded: //nolint:errorlint // only the bare error has nothing to add
		return reply, ending.Because(ending.ModelTimeout, "the model gave no answer within %s", deadline)
	case errors.Is(err, context.DeadlineExceeded):
		return reply, ending.Because(ending.ModelTimeout, "the model gave no answer within %s: %v", deadline, err)
	}
	return reply, err
}

// guardStop returns the cause if a guard's answer calls for a stop.
func (r *Run) guardStop(answers model.Answers) (ending.Cause, bool) {
	for _, guard := range r.about.Guards {
		if yes := answers[guard.ID].Noul; yes != nil && guard.StopAbove != nil && *yes > *guard.StopAbove {
			return ending.Because(ending.Guard, "guard %s is at %g, above %g: %s", guard.ID, *yes, *guard.StopAbove, guard.Instructions), true
		}
	}
	return ending.Cause{}, false
}

// keepPeriod lets a model go unasked for two minutes at most. Ollama unloads one after five.
const keepPeriod = time.Minute

// loadModel returns when the model is ready for a decision. Nothing is live meanwhile.
func (r *Run) loadModel() error { return r.prepareModel(r.sayWaiting) }

func (r *Run) prepareModel(waiting func(what string)) error {
	r.modelUsed.Store(true)
	return model.Prepare(r.latch.Armed(), r.config.Model, r.config.Limits.Deadline, r.config.Limits.LoadTime, waiting)
}

// keepModelLoaded lasts as long as the run. After a long action, or one that a
// person took long to choose, the next decision has no time for a load.
func (r *Run) keepModelLoaded() {
	if _, unloads := r.config.Model.(model.Loader); !unloads {
		return
	}
	for ticks := time.Tick(keepPeriod); ; {
		select {
		case <-ticks:
			if !r.modelUsed.Swap(false) {
				_ = r.prepareModel(func(string) {}) // if it fails, so will the next decision
			}
		case <-r.latch.Armed().Done():
			return
		}
	}
}
