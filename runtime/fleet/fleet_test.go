package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
)

var (
	stop  = supervise.Command{Command: supervise.Stop}
	start = supervise.Command{Command: supervise.Start, Task: "tidy"}
)

// A fakeFleet is a broker on which the test plays the robots.
type fakeFleet struct {
	*brokertest.Peer
	t         *testing.T
	mosquitto *brokertest.Mosquitto
}

func newFakeFleet(t *testing.T) *fakeFleet {
	t.Helper()
	t.Parallel()
	mosquitto := brokertest.Start(t)
	peer := brokertest.Join(t, broker.Config{URL: mosquitto.URL}, broker.Command.Of(broker.AnyRobot), broker.Heartbeat.Of(broker.AnyRobot), "sync")
	return &fakeFleet{peer, t, mosquitto}
}

// store returns once the broker holds the status.
func (s *fakeFleet) store(robot, status string) {
	s.t.Helper()
	if err := s.Publish(s.t.Context(), broker.Message{Topic: broker.Status.Of(robot), Payload: []byte(status), Retained: true}); err != nil {
		s.t.Fatal(err)
	}
	s.Send("sync", "")
	s.Next(func(m broker.Message) bool { return m.Topic == "sync" })
}

func (s *fakeFleet) connect(follow fleet.Follow) *fleet.Fleet {
	s.t.Helper()
	f, err := fleet.Connect(broker.Config{URL: s.mosquitto.URL}, follow)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(f.Close)
	return f
}

func (s *fakeFleet) nextCommand(robot string) (command supervise.Command) {
	s.t.Helper()
	m := s.Next(func(m broker.Message) bool { return m.Topic == broker.Command.Of(robot) })
	if err := json.Unmarshal(m.Payload, &command); err != nil {
		s.t.Fatal(err)
	}
	return command
}

func (s *fakeFleet) ack(robot, id, refusal string) {
	s.Send(broker.Ack.Of(robot), fmt.Sprintf(`{"id":%q,"ok":%t,"error":%q}`, id, refusal == "", refusal))
}

func send(ctx context.Context, f *fleet.Fleet, robot string, command supervise.Command) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f.Send(ctx, robot, command) }()
	return result
}

func TestAStoredStatusIsNotLiveUntilItsRobotIsHeard(t *testing.T) {
	s := newFakeFleet(t)
	s.store("arm", `{"robot":"impostor","state":"running"}`)
	heard := make(chan fleet.Robot, 10)
	f := s.connect(fleet.Follow{Status: func(r fleet.Robot) { heard <- r }, Readings: func(string, env.Readings) {}})
	if robot := testkit.Await(t, heard); robot.Live() || robot.Robot != "arm" || robot.State != supervise.Running {
		t.Errorf("the stored status gave %+v", robot)
	}
	testkit.Must(t, f.Await(t.Context()))
	s.Send(broker.Readings.Of("arm"), `{}`)
	robot := testkit.Await(t, heard)
	if !robot.Live() {
		t.Errorf("readings left it %+v", robot)
	}
	if robot.Heard = robot.Heard.Add(-supervise.TokenLife); robot.Live() {
		t.Error("a robot that has fallen silent is live")
	}
	s.store("arm", `{"state":"offline"}`)
	if robot := testkit.Await(t, heard); robot.Live() {
		t.Errorf("its will left it %+v", robot)
	}
	s.store("arm", "")
	testkit.Await(t, heard)
	if robots, _ := f.Robots(); len(robots) > 0 {
		t.Errorf("a cleared status left %+v", robots)
	}
}

func TestOnlyEventsThatAreJSONArePassedOn(t *testing.T) {
	s := newFakeFleet(t)
	events := make(chan string, 10)
	s.reach(fleet.Follow{Event: func(robot string, line []byte) { events <- robot + " " + string(line) }})
	s.Send(broker.Events.Of("arm"), "\x1b[2J")
	s.Send(broker.Events.Of("arm"), `{"type":"end"}`)
	if got := testkit.Await(t, events); got != `arm {"type":"end"}` {
		t.Errorf("the first event is %q", got)
	}
}

func TestACommandTakesOnlyItsOwnAck(t *testing.T) {
	s := newFakeFleet(t)
	s.store("arm", `{"state":"idle","token":"latest"}`)
	f := s.connect(fleet.Follow{})
	result := send(t.Context(), f, "arm", start)
	first := s.nextCommand("arm")
	if first.Token != "latest" || first.Task != "tidy" || first.ID == "" {
		t.Errorf("the command is %+v", first)
	}
	s.ack("cart", first.ID, "")
	s.ack("arm", "another", "")
	s.ack("arm", first.ID, "it is busy")
	if err := testkit.Await(t, result); !errors.Is(err, fleet.Refusal("it is busy")) {
		t.Errorf("Send returned %v", err)
	}

	result = send(t.Context(), f, "arm", supervise.Command{Command: supervise.Resume, Token: "seen"})
	second := s.nextCommand("arm")
	if s.ack("arm", second.ID, ""); testkit.Await(t, result) != nil || second.Token != "seen" || second.ID == first.ID {
		t.Errorf("the second command is %+v", second)
	}
}

func TestCommandsThatGoUnanswered(t *testing.T) {
	s := newFakeFleet(t)
	s.store("arm", `{"state":"idle","token":"old"}`)
	s.store("cart", `{"state":"offline"}`)
	f := s.connect(fleet.Follow{})
	if err := f.Send(t.Context(), "cart", start); err == nil || !strings.Contains(err.Error(), "cart is offline") {
		t.Errorf("to an offline robot: %v", err)
	}
	ctx, giveUp := context.WithCancel(t.Context())
	result := send(ctx, f, "arm", start)
	s.nextCommand("arm")
	giveUp()
	if err := testkit.Await(t, result); !errors.Is(err, fleet.ErrNoAck) {
		t.Errorf("to a silent robot: %v", err)
	}
	testkit.Must(t, f.Await(t.Context()))
	if err := f.Send(ctx, "amr", start); err == nil || !strings.Contains(err.Error(), "amr has no status") {
		t.Errorf("to an unknown robot: %v", err)
	}
}

func TestAStopNeedsNoStatusAndOutlastsTheBroker(t *testing.T) {
	s := newFakeFleet(t)
	result := send(t.Context(), s.connect(fleet.Follow{Only: "arm"}), "arm", stop)
	first := s.nextCommand("arm")
	s.mosquitto.Restart()
	s.Peer = brokertest.Join(t, broker.Config{URL: s.mosquitto.URL}, broker.Command.Of("arm"))
	again := s.nextCommand("arm")
	if s.ack("arm", again.ID, ""); testkit.Await(t, result) != nil || again.ID != first.ID || again.Command != supervise.Stop {
		t.Errorf("%+v was repeated as %+v", first, again)
	}
}

func TestStopAllSaysHowEachRobotTookIt(t *testing.T) {
	s := newFakeFleet(t)
	s.store("arm", `{"state":"running"}`)
	s.store("jammed", `{"state":"running"}`)
	s.store("garbled", `{"state":7}`)
	s.store("vanished", `{"state":"offline","reason":"connection_lost"}`)
	s.store("doubtful", `{"state":"offline","reason":"signal","unconfirmed":true}`)
	s.store("finished", `{"state":"offline","reason":"goal_reached"}`)
	f := s.connect(fleet.Follow{})
	type report struct {
		robot string
		err   error
	}
	reports, ended := make(chan report, 10), make(chan error, 1)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	go func() { ended <- f.StopAll(ctx, func(robot string, err error) { reports <- report{robot, err} }) }()
	for robot, refusal := range map[string]string{"arm": "", "garbled": "", "jammed": "not confirmed"} {
		s.ack(robot, s.nextCommand(robot).ID, refusal)
	}
	want := map[string]error{
		"arm": nil, "garbled": nil, "jammed": fleet.Refusal("not confirmed"),
		"finished": fleet.ErrSignedOff, "vanished": fleet.ErrNoAck, "doubtful": fleet.ErrNoAck,
	}
	for len(want) > 0 {
		if len(want) == 2 { // those that will never answer
			giveUp()
		}
		got := testkit.Await(t, reports)
		if err, due := want[got.robot]; !due || !errors.Is(got.err, err) {
			t.Fatalf("%s: %v, with these to come: %v", got.robot, got.err, want)
		}
		delete(want, got.robot)
	}
	if err := testkit.Await(t, ended); err != nil {
		t.Error(err)
	}
}

func TestNamesThatWouldChangeATopicAreRefused(t *testing.T) {
	s := newFakeFleet(t)
	f := s.connect(fleet.Follow{})
	for _, name := range []string{"", "+", "#", "arm/model", "arm\x00", "arm\n", "\xff", strings.Repeat("a", 300)} {
		for _, err := range []error{f.Send(t.Context(), name, stop), f.Heartbeat(t.Context(), name)} {
			if err == nil || !strings.Contains(err.Error(), "cannot name a robot") {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
	for _, name := range []string{"arm", "Bras gauche 2", "アーム", "v1.2_b-c"} {
		if err := fleet.CheckName(name); err != nil {
			t.Error(err)
		}
	}
}

func TestAnUpdateRenewsOnlyTheReadingsThatItNames(t *testing.T) {
	s := newFakeFleet(t)
	heard := make(chan env.Gauge, 10)
	f := s.connect(fleet.Follow{Readings: func(_ string, all env.Readings) { heard <- all.Readings[0] }})
	testkit.Must(t, f.Await(t.Context()))
	s.store("arm", `{"state":"idle"}`)
	s.Send(broker.Updates.Of("arm"), `{}`)
	s.Send(broker.Readings.Of("arm"), `{"id":7,"readings":[{"name":"load","value":1,"age_ms":1}]}`)
	for _, update := range []string{`{"of":8,"ages_ms":[2]}`, `{"of":7,"ages_ms":[3,3]}`, `{"of":7,"ages_ms":[4],"numbers":{"0":9,"5":9}}`, `{"of":7,"ages_ms":[5]}`} {
		s.Send(broker.Updates.Of("arm"), update)
	}
	for _, want := range []string{"load 1 1", "load 9 4", "load 1 5"} {
		if got := testkit.Await(t, heard); fmt.Sprintf("%s %s %g", got.Name, got.Value, got.AgeMS) != want {
			t.Errorf("heard %+v, want %s", got, want)
		}
	}
}
