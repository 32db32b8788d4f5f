package rig

import (
	"testing"

	"s1edge/runtime/model/modeltest"
)

// A Responder is a model server's side of each request.
type Responder = func(modeltest.Request) modeltest.Response

// ModelURL starts a model server, and returns its URL.
func ModelURL(t testing.TB, respond Responder) string { return modeltest.NewServer(t, respond).URL }

// PickingModel starts a model that picks these actions in turn, and then the last
// for ever. It takes the first value of each parameter, and says yes to a guard.
func PickingModel(t testing.TB, probability float64, actions ...string) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return Answer(r, map[string]string{"next_action": actions[min(r.Step, len(actions)-1)]}, probability)
	})
}

// Answer replies with picks, by question. Any other question gets its first option.
func Answer(request modeltest.Request, picks map[string]string, probability float64) modeltest.Response {
	return modeltest.Reply(modeltest.Answers(request.Questions, picks, probability))
}

// Choose picks an action of the arm example and, where that is asked, its pad.
func Choose(request modeltest.Request, action, pad string, probability float64) modeltest.Response {
	return Answer(request, map[string]string{"next_action": action, action + "__pad": pad}, probability)
}

// Choosing makes the same choice at every step.
func Choosing(action, pad string, probability float64) Responder {
	return func(request modeltest.Request) modeltest.Response { return Choose(request, action, pad, probability) }
}

// AfterPick has the arm example's red block picked up, and leaves the rest to then.
func AfterPick(then Responder) Responder {
	return func(request modeltest.Request) modeltest.Response {
		if len(request.State.History) == 0 {
			return Choose(request, "pick", "left", 0.97)
		}
		return then(request)
	}
}

// Escalate asks for a person.
func Escalate(request modeltest.Request) modeltest.Response {
	return Choose(request, "escalate", "", 0.97)
}

// Hang never answers.
func Hang(modeltest.Request) modeltest.Response { return modeltest.Hang() }

// Failing answers every request with an HTTP error.
func Failing(status int, message string) Responder {
	return func(modeltest.Request) modeltest.Response { return modeltest.Fail(status, message) }
}
