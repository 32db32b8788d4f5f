// Package process is an environment in any language: a program that takes one
// JSON object per line, and answers each with one.
package process

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

// Kind names the protocol in a handover.
const Kind = "process"

const stopRequest = `{"op":"stop"}`

// A Process is an outside.Backend.
type Process struct {
	child       *outside.Child
	actions     action.Offers
	sending     *semaphore.Weighted // keeps requests, and so their replies, in order
	ended       chan struct{}       // closed once it is out of step, and takes nothing but a stop
	failure     error               // set before ended closes
	outputEnded chan struct{}       // closed once its output has ended too

	mu      sync.Mutex
	pending []*request // oldest first
	stop    *request   // the last, while its reply has not been taken
}

// A request gets one line in reply, whether or not anybody still waits for it.
type request struct {
	op    string
	reply chan []byte
}

// Start starts the program.
func Start(command outside.Command, actions []action.Action) (*Process, error) {
	child, err := command.Start()
	if err != nil {
		return nil, err
	}
	p := &Process{child: child, actions: actions, sending: semaphore.NewWeighted(1), ended: make(chan struct{}), outputEnded: make(chan struct{})}
	go p.listen()
	return p, nil
}

// listen reads on after a failure: a program that is stuck in a write would
// never come to the stop, and one that has stopped can still say so.
func (p *Process) listen() {
	defer close(p.outputEnded)
	note := func(err error) {
		if err != nil && p.failure == nil {
			p.failure = err
			close(p.ended)
		}
	}
	for {
		err := p.child.Lines(func(line []byte) error {
			stopAgain, err := p.handleLine(line)
			if note(err); stopAgain {
				_, _ = p.send(context.Background(), "stop", []byte(stopRequest)) // if it fails, the first stays unanswered
			}
			return nil
		})
		if note(err); !errors.Is(err, outside.ErrLineTooLong) {
			return
		}
	}
}

// A replyHead is what tells one reply from another.
type replyHead struct {
	Op       string           `json:"op"`
	OK       *bool            `json:"ok"`
	Error    action.Value     `json:"error"`
	Text     *json.RawMessage `json:"text"`
	Fields   *json.RawMessage `json:"fields"`
	Terminal *json.RawMessage `json:"terminal"`
}

// mayAnswerStop reports whether a reply looks like a stop's.
func (h replyHead) mayAnswerStop() bool {
	return h.Op == "stop" || h.Op == "" && h.OK != nil && h.Text == nil && h.Fields == nil && h.Terminal == nil
}

// isBareOK is true of {"ok":true}, which may answer a stop, a reset or an
// execute. One proves nothing while another request may be unanswered; of two, one is a stop's.
func (h replyHead) isBareOK() bool { return h.Op == "" && h.mayAnswerStop() && h.failure() == nil }

func (h replyHead) failure() error {
	if !h.Error.IsNull() || h.OK != nil && !*h.OK {
		return fmt.Errorf("it answered that it could not (error: %s)", h.Error)
	}
	return nil
}

// stopFailure takes nothing but a yes for a confirmation.
func (h replyHead) stopFailure() error {
	if h.OK == nil && h.Error.IsNull() {
		return errors.New(`its reply to the stop has no "ok": true`)
	}
	return h.failure()
}

// handleLine gives a line to the oldest request that it can answer. A stop may
// overtake an execute, or wait its turn. If the line may have been a stop's and
// was not taken for it, another stop is due.
func (p *Process) handleLine(line []byte) (stopAgain bool, err error) {
	var reply replyHead
	if line[0] != '{' || json.Unmarshal(line, &reply) != nil {
		return false, fmt.Errorf("it printed %.100q, which is no reply; it must keep all else to standard error", line)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.pending) == 0 {
		return false, fmt.Errorf("it printed %.100q unasked; it must answer each request with one line", line)
	}
	at := 0
	switch stop := slices.IndexFunc(p.pending, func(r *request) bool { return r.op == "stop" }); {
	case stop > 0 && reply.isBareOK():
		stopAgain = true
	case stop > 0 && reply.mayAnswerStop():
		at = stop
	}
	if p.failure != nil && p.pending[at].op == "stop" && !reply.mayAnswerStop() {
		return false, nil // the order is lost, so a stop's reply must look like one
	}
	p.pending[at].reply <- line
	p.pending = slices.Delete(p.pending, at, at+1)
	return stopAgain, nil
}

func (p *Process) send(ctx context.Context, op string, line []byte) (*request, error) {
	if err := p.sending.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer p.sending.Release(1)
	sent := &request{op, make(chan []byte, 1)}
	p.mu.Lock()
	if p.pending = append(p.pending, sent); op != "stop" {
		p.stop = nil // an earlier stop says nothing of what is asked now
	}
	p.mu.Unlock()
	if err := p.child.Send(context.WithoutCancel(ctx), line); err != nil {
		return nil, p.child.Explain(err)
	}
	return sent, nil
}

func (p *Process) await(ctx context.Context, sent *request) ([]byte, error) {
	over := p.ended
	if sent.op == "stop" {
		over = p.outputEnded
	}
	select {
	case line := <-sent.reply:
		return line, nil
	case <-over:
		if len(sent.reply) > 0 { // its last words
			return <-sent.reply, nil
		}
		return nil, p.failure
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// call sends a request, and decodes its reply over reply.
func call[T any](ctx context.Context, p *Process, op string, fields action.Fields, reply *T) error {
	select {
	case <-p.ended: // nothing but a stop goes to a process that is out of step
		return p.failure
	default:
	}
	line, _ := append(action.Fields{{Name: "op", Value: action.Text(op)}}, fields...).MarshalJSON()
	sent, err := p.send(ctx, op, line)
	if err == nil {
		line, err = p.await(ctx, sent)
	}
	if err == nil && json.Unmarshal(line, reply) != nil {
		err = fmt.Errorf("its reply %.100q has a field of the wrong type: %w", line, json.Unmarshal(line, reply))
	}
	return err
}

// Reset implements outside.Backend.
func (p *Process) Reset(ctx context.Context, goal string) error {
	var reply replyHead
	err := call(ctx, p, "reset", action.Fields{{Name: "goal", Value: action.Text(goal)}}, &reply)
	return cmp.Or(err, reply.failure())
}

// Observe implements outside.Backend.
func (p *Process) Observe(ctx context.Context) (outside.Observation, error) {
	var reply struct {
		outside.Observation
		OK    *bool        `json:"ok"`
		Error action.Value `json:"error"`
	}
	err := call(ctx, p, "observe", nil, &reply)
	return reply.Observation, cmp.Or(err, replyHead{OK: reply.OK, Error: reply.Error}.failure())
}

// Execute implements outside.Backend. An optional parameter with no value is null.
func (p *Process) Execute(ctx context.Context, picked action.Call) (outside.Result, error) {
	declared, _ := p.actions.Find(picked.Action)
	params := action.Fields{}
	for _, param := range declared.Params {
		params = append(params, action.Field{Name: param.Name, Value: picked.Params.Get(param.Name)})
	}
	var reply struct {
		outside.Result
		Error action.Value `json:"error"`
	}
	reply.OK = true
	err := call(ctx, p, "execute", action.Fields{{Name: "action", Value: action.Text(picked.Action)}, {Name: "params", Value: params.Object()}}, &reply)
	if !reply.Error.IsNull() {
		reply.OK, reply.Text = false, cmp.Or(reply.Text, reply.Error.String())
	}
	return reply.Result, err
}

// Stop implements outside.Backend. A stop that is still unanswered is waited
// for again, and not sent again.
func (p *Process) Stop(ctx context.Context) (err error) {
	p.mu.Lock()
	sent := p.stop
	p.mu.Unlock()
	if sent == nil {
		if sent, err = p.send(ctx, "stop", []byte(stopRequest)); err != nil {
			return err
		}
	}
	line, err := p.await(ctx, sent)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop = nil; err != nil {
		if p.stop = sent; errors.Is(err, ctx.Err()) {
			return outside.ErrStopUnanswered
		}
		return err
	}
	var reply replyHead
	return cmp.Or(json.Unmarshal(line, &reply), reply.stopFailure())
}

// Handover is for the sentinel.
func (p *Process) Handover() outside.Handover { return outside.Handover{Kind: Kind, Child: p.child} }

// TakeOver is an outside.Takeover.
func TakeOver(_ json.RawMessage, child *outside.Child) func(context.Context) error {
	sawOK := false
	return child.StopByLine([]byte(stopRequest), func(line []byte) (bool, error) {
		var reply replyHead
		if json.Unmarshal(line, &reply) != nil || !reply.mayAnswerStop() {
			return false, nil
		}
		if reply.isBareOK() && !sawOK {
			sawOK = true
			return true, errors.New(`its "ok" may have been an action's; it should answer a stop with "op":"stop"`)
		}
		return true, reply.stopFailure()
	})
}

// Close asks the program to exit, and sees that it does.
func (p *Process) Close() {
	_, _ = p.send(context.Background(), "close", []byte(`{"op":"close"}`)) // it may have gone already
	p.child.Close()
}
