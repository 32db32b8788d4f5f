package pagetest

import (
	"encoding/json"
	"maps"
	"sync"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

func fleetURL(t testing.TB, mosquitto *brokertest.Mosquitto) string {
	t.Helper()
	return rig.New(t).Start("dashboard", "--broker", mosquitto.URL, "--listen", anyPort).DashboardURL()
}

// A fakeFleet stands in for robots on a broker: it keeps their statuses live, and
// acknowledges their commands.
type fakeFleet struct {
	t      testing.TB
	client *broker.Client

	mu       sync.Mutex
	statuses map[string]supervise.Status
	ignoring map[string]bool
	commands map[string]supervise.Command // the last, by robot
}

func newFakeFleet(t testing.TB, mosquitto *brokertest.Mosquitto) *fakeFleet {
	t.Helper()
	fleet := &fakeFleet{t: t, statuses: map[string]supervise.Status{}, ignoring: map[string]bool{}, commands: map[string]supervise.Command{}}
	inbox := make(chan broker.Message, 1<<14)
	var err error
	fleet.client, err = broker.Connect(broker.Config{URL: mosquitto.URL}, broker.Session{
		Role: "test", Subscriptions: map[string]func(broker.Message){broker.Command.Of(broker.AnyRobot): func(m broker.Message) { inbox <- m }},
	})
	rig.Check(t, err)
	t.Cleanup(fleet.client.Close)
	rig.Check(t, fleet.client.Await(t.Context()))
	var running sync.WaitGroup
	running.Go(func() { fleet.run(inbox) })
	t.Cleanup(running.Wait)
	return fleet
}

func (fleet *fakeFleet) run(inbox <-chan broker.Message) {
	for tick := time.Tick(time.Second); ; {
		select {
		case m := <-inbox:
			fleet.handleCommand(broker.RobotOf(m.Topic), m.Payload)
		case <-tick:
			fleet.mu.Lock()
			for name, status := range fleet.statuses {
				fleet.publish(broker.Status, name, status)
			}
			fleet.mu.Unlock()
		case <-fleet.t.Context().Done():
			return
		}
	}
}

func (fleet *fakeFleet) handleCommand(name string, payload []byte) {
	var command supervise.Command
	if err := json.Unmarshal(payload, &command); err != nil {
		fleet.t.Error(err)
	}
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	if status, known := fleet.statuses[name]; known && !fleet.ignoring[name] {
		fleet.commands[name] = command
		if command.Command == supervise.Stop {
			status.State, status.Unconfirmed, status.Reason = supervise.Stopped, false, ending.Operator
			fleet.statuses[name] = status
			fleet.publish(broker.Status, name, status)
		}
		fleet.publish(broker.Ack, name, supervise.Ack{ID: command.ID, OK: true})
	}
}

func (fleet *fakeFleet) publish(channel broker.Channel, name string, body any) {
	payload, _ := json.Marshal(body)
	fleet.send(channel, name, string(payload))
}

func (fleet *fakeFleet) send(channel broker.Channel, name, payload string) {
	_ = fleet.client.Publish(fleet.t.Context(), broker.Message{Topic: channel.Of(name), Payload: []byte(payload)}) // a loss shows on the page
}

func (fleet *fakeFleet) set(name string, status supervise.Status) {
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	status.Token, status.Serving = "token", true
	fleet.statuses[name] = status
	fleet.publish(broker.Status, name, status)
}

// drop makes a robot fall silent, with no will.
func (fleet *fakeFleet) drop(name string) {
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	delete(fleet.statuses, name)
}

func (fleet *fakeFleet) ignoreCommands(name string) {
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	fleet.ignoring[name] = true
}

func (fleet *fakeFleet) lastCommands() map[string]supervise.Command {
	fleet.mu.Lock()
	defer fleet.mu.Unlock()
	return maps.Clone(fleet.commands)
}
