package mqttmodel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model"
)

var question = model.Request{
	State:     model.State{Goal: "sort"},
	Questions: model.Questions{{ID: "done", Type: model.Noul, Instructions: "Is it done?"}},
}

// A fixture is the robot "arm", and a peer that plays its bridge.
type fixture struct {
	t         *testing.T
	mosquitto *brokertest.Mosquitto
	client    *Client
	bridge    *brokertest.Peer
}

func newBench(t *testing.T, name string) fixture {
	t.Helper()
	t.Parallel()
	mosquitto := brokertest.Start(t)
	config := broker.Config{URL: mosquitto.URL}
	bridge := brokertest.Join(t, config, broker.ModelRequest.Of("arm"))
	client, err := New(config, "arm", name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return fixture{t, mosquitto, client, bridge}
}

// ask returns the request as the bridge sees it, and a function that waits for the outcome.
func (b fixture) ask(ctx context.Context) (Request, func() (model.Reply, error)) {
	b.t.Helper()
	var reply model.Reply
	ended := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, brokertest.Patience)
		defer cancel()
		var err error
		reply, err = b.client.Ask(ctx, question)
		ended <- err
	}()
	var request Request
	if err := json.Unmarshal(b.bridge.Next(func(broker.Message) bool { return true }).Payload, &request); err != nil {
		b.t.Fatal(err)
	}
	return request, func() (model.Reply, error) { err := <-ended; return reply, err }
}

func (b fixture) reply(payload string) { b.bridge.Send(broker.ModelReply.Of("arm"), payload) }

func answer(id, from string) string {
	return fmt.Sprintf(`{"id":%q,"response":{"model":%q,"answers":{"done":{"type":"noul","noul":0.9}}}}`, id, from)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestTheBodyIsThatOfHTTP(t *testing.T) {
	for name, sent := range map[string]string{"small": "small", "": DefaultModel} {
		t.Run(sent, func(t *testing.T) {
			b := newBench(t, name)
			request, outcome := b.ask(t.Context())
			want, _ := model.EncodeRequest(sent, question)
			if left := *request.DeadlineMS; !bytes.Equal(request.Body, want) || left <= 0 || left > brokertest.Patience.Milliseconds() {
				t.Errorf("sent %s with %d ms left, want %s", request.Body, left, want)
			}
			b.reply(answer(request.ID, "right"))
			if reply, err := outcome(); err != nil || *reply.Answers["done"].Noul != 0.9 {
				t.Errorf("got %+v, %v", reply, err)
			}
		})
	}
}

func TestATruncatedReplyKeepsItsAnswersForTheGuards(t *testing.T) {
	b := newBench(t, "")
	request, outcome := b.ask(t.Context())
	b.reply(strings.Replace(answer(request.ID, "right"), `"answers"`, `"truncated":true,"answers"`, 1))
	reply, err := outcome()
	if wantError(t, err, "cut the state"); reply.Answers["done"].Noul == nil {
		t.Errorf("got %+v", reply)
	}
}

func TestOnlyItsOwnReplyAnswersARequest(t *testing.T) {
	b := newBench(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	abandoned, outcome := b.ask(ctx)
	cancel()
	if _, err := outcome(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	previous := abandoned.ID // late the first time, and a duplicate the second
	for range 2 {
		request, outcome := b.ask(t.Context())
		// A broker marks a message as retained only on a new subscription.
		b.client.receive(broker.Message{Payload: []byte(answer(request.ID, "retained")), Retained: true})
		b.bridge.Send(broker.ModelReply.Of("other"), answer(request.ID, "foreign"))
		for _, payload := range []string{
			answer(previous, "previous"), answer("", "nameless"), "", "[]", answer(request.ID, "cut")[:60],
			`{"id":"` + request.ID + `"}`, `{"id":"` + request.ID + `","response":null}`, `{"id":"` + request.ID + `","error":7}`,
			answer(request.ID, "right"), answer(request.ID, "second"), answer(request.ID, "third"),
		} {
			b.reply(payload)
		}
		if reply, err := outcome(); err != nil || reply.Model != "right" {
			t.Fatalf("took the reply from %q, %v", reply.Model, err)
		}
		previous = request.ID
	}
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	if len(b.client.waiting) > 0 {
		t.Errorf("%d requests are still kept", len(b.client.waiting))
	}
}

func TestAFailedReplyIsExplained(t *testing.T) {
	b := newBench(t, "small")
	for fields, want := range map[string]string{
		`"error":{"status":402,"message":"no\n\u001bcredit"}`: "the bridge answers 402: no credit",
		`"error":{"status":500},"response":{"answers":{}}`:    "500: no reason given",
		`"response":{"answers":{},"truncated":true}`:          "cut the state short",
		`"response":[]`: `no "answers"`,
	} {
		request, outcome := b.ask(t.Context())
		b.reply(fmt.Sprintf(`{"id":%q,%s}`, request.ID, fields))
		_, err := outcome()
		wantError(t, err, "small at "+b.mosquitto.URL, want)
	}
}

func (b fixture) askInVain() error {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := b.client.Ask(ctx, question)
	if !errors.Is(err, context.DeadlineExceeded) {
		b.t.Fatalf("got %v, want a passed deadline", err)
	}
	return err
}

func TestSilenceSaysWhatToCheck(t *testing.T) {
	b := newBench(t, "")
	if err := b.client.broker.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantError(t, b.askInVain(), "`s1edge bridge` is running", "ACL", "s1edge/v1/arm/model/reply")
}

func TestAskWaitsForAnAbsentBrokerOnlyUntilItsDeadline(t *testing.T) {
	b := newBench(t, "")
	b.mosquitto.Kill()
	for limit := time.Now().Add(brokertest.Patience); ; {
		err := b.askInVain()
		if errors.Is(err, broker.ErrOffline) && strings.Contains(err.Error(), "connection refused") {
			return
		}
		if time.Now().After(limit) {
			t.Fatalf("the cause is not in %q", err)
		}
	}
}

func TestAReplyPastALimitIsRefusedByName(t *testing.T) {
	b := newBench(t, "")
	for limit, response := range map[string]string{
		"1 MiB": `"` + strings.Repeat("x", 3*MaxPayload), "200 levels": strings.Repeat("[", 900_000), "100000 keys and values": "[" + strings.Repeat("1,", 400_000),
	} {
		request, outcome := b.ask(t.Context())
		b.reply(`{"id":"` + request.ID + `","response":{"answers":` + response)
		_, err := outcome()
		wantError(t, err, "over the limit of "+limit)
	}
}

func TestAnOversizedRequestIsRefusedAtOnce(t *testing.T) {
	_, err := newBench(t, "").client.Ask(t.Context(), model.Request{State: model.State{Goal: strings.Repeat("x", MaxPayload)}})
	wantError(t, err, "over the limit of 1 MiB")
}

func TestNewRefusesABadNameOrBroker(t *testing.T) {
	for _, robot := range []string{"", "a/b", "+", "#", "a\x00"} {
		_, err := New(broker.Config{}, robot, "")
		wantError(t, err, "cannot be part of a topic")
	}
	_, err := New(broker.Config{}, "arm", "")
	wantError(t, err, "no broker's URL")
}
