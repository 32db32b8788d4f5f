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

// A crowd stands in for robots on a broker: it keeps their statuses live, and
// acknowledges their commands.
type crowd struct {
	t      testing.TB
	client *broker.Client

	mu       sync.Mutex
	statuses map[string]supervise.Status
	deaf     map[string]bool
	commands map[string]supervise.Command // the last, by robot
}

func newCrowd(t testing.TB, mosquitto *brokertest.Mosquitto) *crowd {
	t.Helper()
	c := &crowd{t: t, statuses: map[string]supervise.Status{}, deaf: map[string]bool{}, commands: map[string]supervise.Command{}}
	inbox := make(chan broker.Message, 1<<14)
	var err error
	c.client, err = broker.Connect(broker.Config{URL: mosquitto.URL}, broker.Session{
		Role: "test", Subscriptions: map[string]func(broker.Message){broker.Command.Of(broker.AnyRobot): func(m broker.Message) { inbox <- m }},
	})
	rig.Check(t, err)
	t.Cleanup(c.client.Close)
	rig.Check(t, c.client.Await(t.Context()))
	var running sync.WaitGroup
	running.Go(func() { c.live(inbox) })
	t.Cleanup(running.Wait)
	return c
}

func (c *crowd) live(inbox <-chan broker.Message) {
	for tick := time.Tick(time.Second); ; {
		select {
		case m := <-inbox:
			c.obey(broker.RobotOf(m.Topic), m.Payload)
		case <-tick:
			c.mu.Lock()
			for name, status := range c.statuses {
				c.publish(broker.Status, name, status)
			}
			c.mu.Unlock()
		case <-c.t.Context().Done():
			return
		}
	}
}

func (c *crowd) obey(name string, payload []byte) {
	var command supervise.Command
	if err := json.Unmarshal(payload, &command); err != nil {
		c.t.Error(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if status, known := c.statuses[name]; known && !c.deaf[name] {
		c.commands[name] = command
		if command.Command == supervise.Stop {
			status.State, status.Unconfirmed, status.Reason = supervise.Stopped, false, ending.Operator
			c.statuses[name] = status
			c.publish(broker.Status, name, status)
		}
		c.publish(broker.Ack, name, supervise.Ack{ID: command.ID, OK: true})
	}
}

func (c *crowd) publish(channel broker.Channel, name string, body any) {
	payload, _ := json.Marshal(body)
	c.send(channel, name, string(payload))
}

func (c *crowd) send(channel broker.Channel, name, payload string) {
	_ = c.client.Publish(c.t.Context(), broker.Message{Topic: channel.Of(name), Payload: []byte(payload)}) // a loss shows on the page
}

func (c *crowd) set(name string, status supervise.Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	status.Token, status.Serving = "token", true
	c.statuses[name] = status
	c.publish(broker.Status, name, status)
}

// drop makes a robot fall silent, with no will.
func (c *crowd) drop(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.statuses, name)
}

func (c *crowd) deafen(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deaf[name] = true
}

func (c *crowd) heard() map[string]supervise.Command {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.commands)
}
