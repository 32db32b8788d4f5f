package fleet_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/fleet"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
)

// A followed run is one whose robot the test plays.
type followed struct {
	*fakeFleet
	id      string // of the start
	cancel  context.CancelFunc
	running chan fleet.Robot
	events  []string
	ended   chan string
}

func follow(t *testing.T, state string, patience time.Duration) *followed {
	f := &followed{fakeFleet: newFakeFleet(t), running: make(chan fleet.Robot, 10), ended: make(chan string, 1)}
	f.store("arm", `{"instance":"a","token":"t","state":"`+state+`"}`)
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(t.Context())
	go func() {
		outcome, err := fleet.Run(ctx, broker.Config{URL: f.mosquitto.URL}, fleet.Follow{
			Status: func(robot fleet.Robot) { f.running <- robot },
			Event:  func(_ string, line []byte) { f.events = append(f.events, string(line)) },
		}, fleet.Order{Robot: "arm", Start: start, Patience: cmp.Or(patience, brokertest.Patience)})
		reason := "none"
		if outcome.End != nil {
			reason = string(outcome.End.Reason)
		}
		f.ended <- fmt.Sprintf("end=%s stopped=%t confirmed=%t %v", reason, outcome.Stopped, outcome.Unconfirmed == nil, cmp.Or(err, outcome.Unknown))
	}()
	f.id = f.nextCommand("arm").ID
	return f
}

func (f *followed) status(fields string) {
	f.Send(broker.Status.Of("arm"), `{"instance":"a",`+strings.ReplaceAll(fields, "OURS", f.id)+`}`)
}

// begin sends no ack, as if it were lost.
func (f *followed) begin() {
	f.status(`"state":"running","run":"1","start_id":"OURS"`)
	testkit.Await(f.t, f.running)
}

func (f *followed) want(outcome string) {
	f.t.Helper()
	if got := testkit.Await(f.t, f.ended); !strings.HasPrefix(got, outcome) {
		f.t.Errorf("the outcome is %q, want %q", got, outcome)
	}
}

func ended(run, startID, reason string, confirmed bool) string {
	return fmt.Sprintf(`"ended":{"run":%q,"start_id":%q,"stop_confirmed":%t,"end":{"reason":%q}}`, run, startID, confirmed, reason)
}

func TestARunTakesNoOtherRunsEventsOrEnding(t *testing.T) {
	f := follow(t, "idle", 0)
	f.status(`"state":"idle","run":"0",` + ended("0", "earlier", "goal_reached", true))
	events := []string{`{"type":"end"}`, `{"type":"header","run":"1"}`, `{"type":"result"}`, `{"type":"header","run":"2"}`, `{"type":"stop"}`, `{"type":"end"}`}
	for _, event := range events {
		f.Send(broker.Events.Of("arm"), event)
	}
	f.status(`"state":"running","run":"2",` + ended("1", "OURS", "max_steps", true))
	f.want("end=max_steps stopped=false confirmed=true")
	if got := strings.Join(f.events, ""); got != events[1]+events[2] {
		t.Errorf("the events are %s", got)
	}
}

func TestAnEndingThatWasMissedIsUnknown(t *testing.T) {
	f := follow(t, "idle", 0)
	f.begin()
	f.status(`"state":"idle","run":"2",` + ended("2", "later", "goal_reached", true))
	f.want("end=none stopped=false confirmed=true arm has had other runs")
}

func TestACompletedRunsStopCanBeUnconfirmed(t *testing.T) {
	f := follow(t, "idle", 0)
	f.status(`"state":"stopped","run":"1",` + ended("1", "OURS", "goal_reached", false))
	f.want("end=goal_reached stopped=false confirmed=false")
}

func TestALostRobotIsSentAStopAndIsUnconfirmed(t *testing.T) {
	f := follow(t, "idle", 2*time.Second)
	f.begin()
	f.status(`"state":"offline","reason":"connection_lost"`)
	if command := f.nextCommand("arm"); command.Command != supervise.Stop {
		t.Errorf("it was sent %+v", command)
	}
	f.want("end=none stopped=true confirmed=false arm can no longer be heard")
}

func TestARestartIsNoEnding(t *testing.T) {
	f := follow(t, "idle", 2*time.Second)
	f.begin()
	f.status(`"state":"offline","reason":"connection_lost"`)
	f.Send(broker.Status.Of("arm"), `{"instance":"b","state":"idle","run":"1","reason":"goal_reached"}`)
	f.want("end=none stopped=false confirmed=true arm has restarted")
}

func TestCancellingAnUnansweredStartStopsTheRobot(t *testing.T) {
	f := follow(t, "idle", 0)
	f.cancel()
	f.ack("arm", f.nextCommand("arm").ID, "")
	f.want("end=none stopped=true confirmed=true it was cancelled")
}

func TestCancellingSparesAnothersRun(t *testing.T) {
	f := follow(t, "running", 0)
	f.cancel()
	f.want("end=none stopped=false confirmed=true arm was not idle")
}
