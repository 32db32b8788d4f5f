package broker_test

import (
	"context"
	"errors"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/internal/testkit"
)

// A watched client reports on channels. It listens on "in", and its will is on "out".
type watched struct {
	*broker.Client
	changes  chan error
	messages chan broker.Message
}

func watch(t *testing.T, url string) watched {
	t.Helper()
	w := watched{changes: make(chan error, 1000), messages: make(chan broker.Message, 1000)}
	var err error
	w.Client, err = broker.Connect(broker.Config{URL: url}, broker.Session{
		Role:          "test",
		Will:          &broker.Message{Topic: "out", Payload: []byte("will"), Retained: true},
		Subscriptions: map[string]func(broker.Message){"in": func(m broker.Message) { w.messages <- m }},
		Changed:       func(err error) { w.changes <- err },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return w
}

// startAndConnect returns a new broker, and a client that has reached it.
func startAndConnect(t *testing.T) (*brokertest.Mosquitto, watched) {
	t.Helper()
	mosquitto := brokertest.Start(t)
	client := watch(t, mosquitto.URL)
	_ = client.until(t, nil)
	return mosquitto, client
}

// until returns the next change that is want: nil, or ErrOffline.
func (w watched) until(t *testing.T, want error) error {
	t.Helper()
	for {
		if change := testkit.Await(t, w.changes); errors.Is(change, want) {
			return change
		}
	}
}

func (w watched) say(ctx context.Context, topic, text string) error {
	return w.Publish(ctx, broker.Message{Topic: topic, Payload: []byte(text)})
}

// wantEcho checks that the next message is one that the client sends itself now.
func (w watched) wantEcho(t *testing.T) {
	t.Helper()
	if err := w.say(t.Context(), "in", "echo"); err != nil {
		t.Fatal(err)
	}
	if got := testkit.Await(t, w.messages); string(got.Payload) != "echo" {
		t.Fatalf("got %.40q, want the echo", got.Payload)
	}
}

func anything(broker.Message) bool { return true }

func TestARestartBringsBackSubscriptionsAndNothingElse(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	client := watch(t, mosquitto.URL)
	for range 2 {
		_ = client.until(t, nil)
		client.wantEcho(t)
		mosquitto.Kill()
		if why := client.until(t, broker.ErrOffline); !strings.Contains(why.Error(), "that the broker is running") {
			t.Errorf("no advice in %q", why)
		}
		if err := client.say(t.Context(), "in", "stale"); !errors.Is(err, broker.ErrOffline) {
			t.Fatalf("an offline publish gave %v", err)
		}
		mosquitto.Restart()
	}
	_ = client.until(t, nil)
	client.wantEcho(t)
}

func TestAFrozenBrokerIsNoticedAndGetsTheWill(t *testing.T) {
	t.Parallel()
	mosquitto, client := startAndConnect(t)
	mosquitto.Freeze()
	_ = client.until(t, broker.ErrOffline)
	mosquitto.Thaw()
	_ = client.until(t, nil)
	client.wantEcho(t)

	will := brokertest.Join(t, broker.Config{URL: mosquitto.URL}, "out").Next(anything)
	if string(will.Payload) != "will" || !will.Retained {
		t.Errorf("got %+v, want the retained will", will)
	}
}

// clog leaves a write stuck on a frozen broker, with more than any socket holds.
func clog(t *testing.T, client watched) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- client.Publish(ctx, broker.Message{Topic: "large", Payload: make([]byte, 16<<20)}) }()
	for !client.Writing() && len(ended) == 0 {
		runtime.Gosched()
	}
	cancel()
	if err := testkit.Await(t, ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("the publish ignored its context: %v", err)
	}
}

func TestAPublishThatGaveUpInLineIsNeverSent(t *testing.T) {
	t.Parallel()
	mosquitto, client := startAndConnect(t)
	mosquitto.Freeze()
	clog(t, client)
	for range 5 {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if client.say(ctx, "in", "stale") == nil {
			t.Fatal("a publish went through a full connection")
		}
		cancel()
	}
	mosquitto.Thaw()
	for client.say(t.Context(), "other", "") != nil { // a slow machine may have lost the connection meanwhile
		_ = client.until(t, nil)
	}
	client.wantEcho(t)
}

func TestCloseLeavesNoWill(t *testing.T) {
	t.Parallel()
	mosquitto, client := startAndConnect(t)
	peer := brokertest.Join(t, broker.Config{URL: mosquitto.URL}, "out")
	client.Close()
	for range 2 { // the broker may read the first before it sees the client go
		peer.Send("out", "after")
		if got := peer.Next(anything); string(got.Payload) != "after" {
			t.Fatalf("got %q", got.Payload)
		}
	}
}

func TestCloseEndsAClientInAnyState(t *testing.T) {
	t.Parallel()
	for name, reach := range map[string]func(*testing.T, *brokertest.Mosquitto, watched){
		"new":       func(*testing.T, *brokertest.Mosquitto, watched) {},
		"connected": func(t *testing.T, _ *brokertest.Mosquitto, w watched) { _ = w.until(t, nil) },
		"offline":   func(t *testing.T, m *brokertest.Mosquitto, w watched) { m.Kill(); _ = w.until(t, broker.ErrOffline) },
		"frozen":    func(t *testing.T, m *brokertest.Mosquitto, w watched) { _ = w.until(t, nil); m.Freeze() },
		"clogged":   func(t *testing.T, m *brokertest.Mosquitto, w watched) { _ = w.until(t, nil); m.Freeze(); clog(t, w) },
		"closed":    func(_ *testing.T, _ *brokertest.Mosquitto, w watched) { w.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			mosquitto := brokertest.Start(t)
			client := watch(t, mosquitto.URL)
			reach(t, mosquitto, client)
			wantClosed(t, client)
		})
	}
	t.Run("connecting", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
		client := watch(t, "mqtt://"+silent.Addr().String())
		connection, err := silent.Accept()
		if err != nil {
			t.Fatal(err)
		}
		defer connection.Close()
		wantClosed(t, client)
	})
}

func wantClosed(t *testing.T, client watched) {
	t.Helper()
	errs := make(chan error, 2)
	go func() {
		client.Close()
		errs <- client.Await(t.Context())
		errs <- client.say(t.Context(), "in", "late")
	}()
	for range 2 {
		if err := testkit.Await(t, errs); !errors.Is(err, broker.ErrOffline) {
			t.Errorf("a closed client gave %v", err)
		}
	}
}

func TestUnsubscribeLeavesPublishing(t *testing.T) {
	t.Parallel()
	mosquitto, client := startAndConnect(t)
	peer := brokertest.Join(t, broker.Config{URL: mosquitto.URL}, "in")
	if err := errors.Join(client.Unsubscribe(t.Context()), client.say(t.Context(), "in", "still here")); err != nil {
		t.Fatal(err)
	}
	if got := peer.Next(anything); string(got.Payload) != "still here" || len(client.messages) > 0 {
		t.Errorf("the peer got %q, and the client %d messages", got.Payload, len(client.messages))
	}
}

func TestATopicNamesItsRobot(t *testing.T) {
	if topic := broker.ModelReply.Of("arm"); topic != "s1edge/v1/arm/model/reply" || broker.RobotOf(topic) != "arm" {
		t.Errorf("%s belongs to %q", topic, broker.RobotOf(topic))
	}
}
