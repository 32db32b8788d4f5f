package fleet_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
	"s1edge/runtime/internal/testkit"
)

func (s *fakeFleet) restart() {
	s.mosquitto.Restart()
	s.Peer = brokertest.Join(s.t, broker.Config{URL: s.mosquitto.URL}, broker.Command.Of(broker.AnyRobot), "sync")
}

func (s *fakeFleet) reach(follow fleet.Follow) *fleet.Fleet {
	s.t.Helper()
	f := s.connect(follow)
	testkit.Must(s.t, f.Await(s.t.Context()))
	return f
}

func TestNothingFromAnEarlierConnectionIsLive(t *testing.T) {
	s := newFakeFleet(t)
	heard, readings := make(chan fleet.Robot, 10), make(chan string, 10)
	f := s.reach(fleet.Follow{Status: func(r fleet.Robot) { heard <- r }, Readings: func(robot string, _ env.Readings) { readings <- robot }})
	s.store("arm", `{"state":"stopped"}`)
	testkit.Await(t, heard)
	s.restart()
	if robot := testkit.Await(t, heard); robot.Live() {
		t.Errorf("the broker's end left it %+v", robot)
	}
	testkit.Must(t, f.Await(t.Context()))
	s.Send(broker.Readings.Of("arm"), `{}`)
	if robot, _ := f.Robot(testkit.Await(t, readings)); robot.Live() {
		t.Errorf("readings revived %+v", robot)
	}
}

func TestARobotThatTheBrokerForgotIsLostUntilItIsDismissed(t *testing.T) {
	s := newFakeFleet(t)
	heard, roster := make(chan fleet.Robot, 10), t.TempDir()
	f := s.reach(fleet.Follow{Roster: roster, Status: func(r fleet.Robot) { heard <- r }})
	for _, status := range [][2]string{{"..", `{"state":"running"}`}, {"finished", `{"state":"running"}`}, {"finished", `{"state":"offline"}`}} {
		s.store(status[0], status[1])
		testkit.Await(t, heard)
	}
	if _, err := f.Dismiss(t.Context(), ".."); err == nil || !strings.Contains(err.Error(), "is live") {
		t.Errorf("dismissing a live robot: %v", err)
	}
	f.Close()
	s.restart()

	f = s.reach(fleet.Follow{Roster: roster})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	reports := make(chan error, 10)
	go func() { reports <- f.StopAll(ctx, func(_ string, err error) { reports <- err }) }()
	s.nextCommand("..")
	giveUp()
	if err := testkit.Await(t, reports); !errors.Is(err, fleet.ErrNoAck) {
		t.Errorf("its stop: %v", err)
	}
	if err := testkit.Await(t, reports); err != nil {
		t.Error(err)
	}
	if robots, _ := f.Robots(); len(robots) != 1 || !robots[0].Lost() || robots[0].StopError == "" {
		t.Errorf("the robots are %+v", robots)
	}
	if stored, err := f.Dismiss(t.Context(), ".."); stored || err != nil {
		t.Errorf("Dismiss returned %t, %v", stored, err)
	}
	f.Close()
	if robots := s.reach(fleet.Follow{Roster: roster}).Survey(t.Context()); len(robots) > 0 {
		t.Errorf("a dismissal left %+v", robots)
	}
}

func TestARosterThatCannotBeKeptHoldsUpNoStop(t *testing.T) {
	s := newFakeFleet(t)
	notAFolder, trouble := filepath.Join(t.TempDir(), "file"), make(chan error, 10)
	if err := os.WriteFile(notAFolder, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	result := send(t.Context(), s.connect(fleet.Follow{Roster: notAFolder, Trouble: func(why error) { trouble <- why }}), "arm", stop)
	if s.ack("arm", s.nextCommand("arm").ID, ""); testkit.Await(t, result) != nil {
		t.Error("the stop failed")
	}
	if why := testkit.Await(t, trouble); !strings.Contains(why.Error(), notAFolder) {
		t.Errorf("the trouble is %v", why)
	}
}

func TestAFailedStopIsKeptUntilTheRobotIsKnownToBeAtRest(t *testing.T) {
	s := newFakeFleet(t)
	heard := make(chan fleet.Robot, 10)
	f := s.reach(fleet.Follow{Status: func(r fleet.Robot) { heard <- r }})
	for status, kept := range map[string]bool{
		`{"state":"running"}`: true, `{"state":"idle"}`: true, `{"state":"stopped","unconfirmed":true}`: true,
		`{"state":"offline","reason":"connection_lost"}`: true, `{"state":"idle","instance":"new","unconfirmed":true}`: true,
		`{"state":"stopped"}`: false, `{"state":"offline"}`: false, `{"state":"idle","instance":"new"}`: false,
	} {
		name := rand.Text()
		s.store(name, `{"state":"running"}`)
		testkit.Await(t, heard)
		result := send(t.Context(), f, name, stop)
		s.ack(name, s.nextCommand(name).ID, "not confirmed")
		_ = testkit.Await(t, result)
		s.store(name, status)
		if robot := testkit.Await(t, heard); (robot.StopError != "") != kept {
			t.Errorf("after %s its stop's error is %q", status, robot.StopError)
		}
	}
}
