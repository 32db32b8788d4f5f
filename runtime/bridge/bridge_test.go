package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/model/mqttmodel"
)

const key = "sk-0123456789abcdef"

// questionFor has goal as its first option, which is what firstOption picks.
func questionFor(goal string) model.Request {
	return model.Request{State: model.State{Goal: goal}, Questions: model.Questions{{
		ID: "next", Type: model.Choice, Instructions: "What next?",
		Criteria: []model.Criterion{{Name: goal, Description: "Do it."}, {Name: "escalate", Description: "Ask."}},
	}}}
}

func firstOption(r modeltest.Request) modeltest.Response {
	return modeltest.Reply(modeltest.Answers(r.Questions, nil, 0.9))
}

// A gateway is a broker and a model server. The model holds a request whose
// goal is "hold" until release is closed.
type gateway struct {
	t         *testing.T
	mosquitto *brokertest.Mosquitto
	server    *modeltest.Server
	held      chan struct{}
	release   chan struct{}
	log       chan string
}

func newGateway(t *testing.T, respond func(modeltest.Request) modeltest.Response) *gateway {
	t.Helper()
	t.Parallel()
	g := &gateway{t: t, mosquitto: brokertest.Start(t), held: make(chan struct{}, 9), release: make(chan struct{}), log: make(chan string, 999)}
	g.server = modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		if r.State.Goal == "hold" {
			g.held <- struct{}{}
			select {
			case <-g.release:
			case <-t.Context().Done():
			}
		}
		return respond(r)
	})
	return g
}

// start returns once the bridge is ready. shut begins to close it, abandon ends
// its patience with the requests in flight, and ended says that it has closed.
func (g *gateway) start(name string, limits Limits) (shut, abandon func(), ended <-chan struct{}) {
	g.t.Helper()
	b, err := Start(Config{
		Broker: broker.Config{URL: g.mosquitto.URL}, Limits: limits,
		Model:  httpmodel.Config{URL: g.server.URL, Name: name, KeyEnv: "KEY"},
		Getenv: func(string) string { return key },
		Log:    func(label, text string) { g.log <- label + " " + text },
	})
	if err != nil {
		g.t.Fatal(err)
	}
	closing, shut := context.WithCancel(g.t.Context())
	patience, abandon := context.WithCancel(g.t.Context())
	closed := make(chan struct{})
	context.AfterFunc(closing, func() { b.Close(patience); close(closed) })
	g.t.Cleanup(func() { <-closed })
	g.logged("ready")
	return shut, abandon, closed
}

func (g *gateway) logged(label string) string {
	g.t.Helper()
	for {
		if line := testkit.Await(g.t, g.log); strings.HasPrefix(line, label) {
			return line
		}
	}
}

// ask asks as a robot that has only just started.
func (g *gateway) ask(robot, name, goal string) <-chan error {
	g.t.Helper()
	client, err := mqttmodel.New(broker.Config{URL: g.mosquitto.URL}, robot, name)
	if err != nil {
		g.t.Fatal(err)
	}
	outcome := make(chan error, 1)
	go func() {
		defer client.Close()
		reply, err := client.Ask(g.t.Context(), questionFor(goal))
		if choice := reply.Answers["next"].Choice; err == nil && choice != goal {
			err = fmt.Errorf("the answer to %q is %q", goal, choice)
		}
		outcome <- err
	}()
	return outcome
}

func (g *gateway) wantAnswer(outcome <-chan error) {
	g.t.Helper()
	if err := testkit.Await(g.t, outcome); err != nil {
		g.t.Fatal(err)
	}
}

func (g *gateway) wantRefusal(outcome <-chan error, status int, text string) {
	g.t.Helper()
	err := testkit.Await(g.t, outcome)
	refusal, is := errors.AsType[*mqttmodel.BridgeError](err)
	if !is || refusal.Status != status || !strings.Contains(refusal.Message, text) || strings.Contains(refusal.Message, key) {
		g.t.Errorf("got %v, want %d with %q and no key", err, status, text)
	}
}

func TestTheModelGetsTheRobotsBodyAndTheBridgesKey(t *testing.T) {
	for _, c := range []struct{ robot, bridge, want string }{{"own", "usual", "own"}, {"", "usual", "usual"}, {"", "", "jev-latest"}} {
		t.Run(c.want, func(t *testing.T) {
			g := newGateway(t, firstOption)
			g.start(c.bridge, DefaultLimits())
			g.wantAnswer(g.ask("arm", c.robot, "sort"))
			want, _ := model.EncodeRequest(c.want, questionFor("sort"))
			if got := g.server.Requests(); len(got) != 1 || string(got[0].Body) != string(want) || got[0].Header.Get("Authorization") != "Bearer "+key {
				t.Errorf("got %+v, want one request: %s", got, want)
			}
		})
	}
}

func TestTheProvidersErrorsArePassedOnWithoutTheKey(t *testing.T) {
	responses := map[string]modeltest.Response{
		"key":    modeltest.Fail(http.StatusUnauthorized, "bad key "+key),
		"credit": modeltest.Fail(http.StatusPaymentRequired, "top up"),
		"page":   modeltest.Raw(http.StatusOK, "<html>"+key),
		"large":  modeltest.Raw(http.StatusOK, `"`+strings.Repeat("x", mqttmodel.MaxPayload-2)+`"`),
	}
	g := newGateway(t, func(r modeltest.Request) modeltest.Response { return responses[r.State.Goal] })
	g.start("", DefaultLimits())
	g.wantRefusal(g.ask("arm", "", "key"), 401, "bad key [hidden]")
	if line := g.logged("failed"); !strings.Contains(line, "bad key [hidden]") {
		t.Errorf("logged %q", line)
	}
	g.wantRefusal(g.ask("arm", "", "credit"), 402, "top up")
	g.wantRefusal(g.ask("arm", "", "page"), 502, "not JSON")
	g.wantRefusal(g.ask("arm", "", "large"), 502, "too large")
}

func TestARobotPastItsLimitIsRefusedAndHoldsUpNoOther(t *testing.T) {
	g, limits := newGateway(t, firstOption), DefaultLimits()
	limits.RobotConcurrency = 1
	g.start("", limits)
	first := g.ask("arm", "", "hold")
	testkit.Await(t, g.held)
	g.wantRefusal(g.ask("arm", "", "more"), 429, "--robot-concurrency")
	g.wantAnswer(g.ask("rover", "", "drive"))
	close(g.release)
	g.wantAnswer(first)
	g.wantAnswer(g.ask("arm", "", "more"))
}

func payload(id string, deadlineMS int64, goal string) string {
	body, _ := model.EncodeRequest("", questionFor(goal))
	return fmt.Sprintf(`{"id":%q,"deadline_ms":%d,"request":%s}`, id, deadlineMS, body)
}

func TestBadAndLateRequestsGetNoAnswer(t *testing.T) {
	g := newGateway(t, firstOption)
	g.start("", DefaultLimits())
	robot := brokertest.Join(t, broker.Config{URL: g.mosquitto.URL}, broker.ModelReply.Of(broker.AnyRobot))
	next := func() (reply mqttmodel.Reply) {
		robot.Next(func(m broker.Message) bool { return json.Unmarshal(m.Payload, &reply) == nil })
		return reply
	}
	topic, long := broker.ModelRequest.Of("arm"), strings.Repeat("x", maxNameBytes+1)
	for _, bad := range []string{
		"", "[]", `{"id":"undated","request":{}}`, payload("", 60000, "bad"), payload(long, 60000, "bad"),
		payload("spent", 0, "bad"), payload("past", -1, "bad"), payload("large", 60000, "bad") + strings.Repeat(" ", mqttmodel.MaxPayload),
		payload("slow", 20, "hold"),
	} {
		robot.Send(topic, bad)
	}
	robot.Send(broker.ModelRequest.Of(long), payload("named", 60000, "bad"))
	g.logged("dropped")
	g.logged("late")

	robot.Send(topic, `{"id":"empty","deadline_ms":60000,"request":{}}`)
	if reply := next(); reply.ID != "empty" || reply.Error == nil || reply.Error.Status != 400 {
		t.Errorf("got %+v, want a 400", reply)
	}
	robot.Send(topic, payload("patient", 1<<62, "sort"))
	if reply := next(); reply.ID != "patient" || reply.Error != nil {
		t.Errorf("got %+v, want an answer", reply)
	}
	for _, request := range g.server.Requests() {
		if request.State.Goal == "bad" {
			t.Error("a bad request reached the model")
		}
	}
}

// Mosquitto gives a shared subscription nothing retained, but other brokers do.
func TestARetainedRequestIsDropped(t *testing.T) {
	message := broker.Message{Topic: broker.ModelRequest.Of("arm"), Payload: []byte(payload("old", 60000, "sort")), Retained: true}
	if _, err := decode(message, time.Now()); err == nil || !strings.Contains(err.Error(), "retained") {
		t.Errorf("got %v", err)
	}
}

func TestABridgeOutlastsItsBroker(t *testing.T) {
	g := newGateway(t, firstOption)
	g.start("", DefaultLimits())
	g.mosquitto.Kill()
	g.logged("offline")
	g.mosquitto.Restart()
	g.logged("ready")
	g.wantAnswer(g.ask("arm", "", "sort"))
}

func TestCloseFinishesWhatIsInFlight(t *testing.T) {
	g := newGateway(t, firstOption)
	shut, _, ended := g.start("", DefaultLimits())
	held := g.ask("arm", "", "hold")
	testkit.Await(t, g.held)
	shut()
	g.start("", DefaultLimits())
	close(g.release)
	g.wantAnswer(held)
	testkit.Await(t, ended)
	g.wantAnswer(g.ask("arm", "", "sort"))
}

func TestCloseRefusesWhatItCannotWaitFor(t *testing.T) {
	g := newGateway(t, firstOption)
	shut, abandon, _ := g.start("", DefaultLimits())
	held := g.ask("arm", "", "hold")
	testkit.Await(t, g.held)
	shut()
	abandon()
	g.wantRefusal(held, 503, "shut down")
}

func TestStartSpeaksOfFlagsAndNotOfARobotFile(t *testing.T) {
	for config, want := range map[httpmodel.Config]string{
		{}:                          "--model-url",
		{KeyEnv: "KEY"}:             "--key-env needs --model-url",
		{URL: "http://localhost:1"}: "no broker's URL",
	} {
		_, err := Start(Config{Model: config, Getenv: func(string) string { return "" }, Limits: DefaultLimits()})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "model.") {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
}
