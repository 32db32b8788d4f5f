package processtest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

// A supervisor is one way of watching and commanding the order desk.
type supervisor struct {
	nextStatus func() supervise.Status
	send       func(supervise.Command)
}

// await passes over a status whose stop is still under way.
func (s supervisor) await(state supervise.State, reason ending.Reason) supervise.Status {
	for {
		if status := s.nextStatus(); status.State == state && status.Reason == reason && !status.Stopping {
			return status
		}
	}
}

// superviseOrder starts a goal, answers its handoff with an action that does not end, and stops that.
func superviseOrder(f *fixture, s supervisor) {
	f.t.Helper()
	s.send(supervise.Command{Command: supervise.Start, Goal: "Wrap it up.", Token: s.await(supervise.Idle, "").Token})
	rig.WantText(f.t, f.log.Await("reset"), "Wrap it up.")
	waiting := s.await(supervise.Waiting, ending.EscalationRequested)
	s.send(supervise.Command{
		Command: supervise.Choose, Token: waiting.Token,
		Action: "choose_carrier", Params: action.Fields{{Name: "carrier", Value: action.Text("courier")}},
	})
	f.log.Await("stop")
	rig.WantText(f.t, f.log.Await("execute"), `"action":"choose_carrier","params":{"carrier":"courier"}`)
	s.send(supervise.Command{Command: supervise.Stop})
	f.log.Await("stop")
	if status := s.await(supervise.Stopped, ending.Operator); status.Unconfirmed {
		f.t.Errorf("%+v", status)
	}
}

func TestAProcessIsSupervisedOverMosquitto(t *testing.T) {
	t.Parallel()
	f, mosquitto := newFixture(t, gift, "stop last", stops), brokertest.Start(t)
	peer := brokertest.Join(t, broker.Config{URL: mosquitto.URL}, broker.Status.Of("order"))
	process := f.Start(f.args("serve", rig.PickingModel(t, 1, "escalate").URL, "--broker", mosquitto.URL)...)
	superviseOrder(f, supervisor{
		nextStatus: func() (status supervise.Status) {
			peer.Next(func(m broker.Message) bool { return json.Unmarshal(m.Payload, &status) == nil })
			return status
		},
		send: func(command supervise.Command) {
			command.ID = rand.Text()
			peer.Send(broker.Command.Of("order"), string(rig.Must(json.Marshal(command))))
		},
	})
	process.Signal(syscall.SIGTERM)
	f.wantEnd(process.Wait(), 0, ending.Operator)
	rig.WantText(t, f.ops(), "stop close")
}

func TestAProcessIsSupervisedOnTheDashboard(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gift, "stop last", stops)
	process := f.Start(f.args("serve", rig.PickingModel(t, 1, "escalate").URL, "--listen", "127.0.0.1:0")...)
	address := strings.TrimPrefix(process.DashboardURL(), "http://")
	stream, upgrade, err := websocket.DefaultDialer.Dial("ws://"+address+"/api/stream", nil)
	rig.Check(t, err)
	defer upgrade.Body.Close()
	defer stream.Close()
	var frame struct {
		Sent   int64              `json:"sent"`
		Robots []supervise.Status `json:"robots,omitempty"`
	}
	superviseOrder(f, supervisor{
		nextStatus: func() supervise.Status {
			for frame.Robots = nil; len(frame.Robots) == 0; {
				_ = stream.WriteJSON(frame) // a silent page is dropped; a failure shows in the read
				rig.Check(t, stream.ReadJSON(&frame))
			}
			return frame.Robots[0]
		},
		send: func(command supervise.Command) {
			route := "/api/robots/order/command"
			if command.Command == supervise.Stop {
				route = "/api/stop"
			}
			response, err := http.Post("http://"+address+route, "application/json", bytes.NewReader(rig.Must(json.Marshal(command))))
			rig.Check(t, err)
			defer response.Body.Close()
			var answer supervise.Ack
			if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || !answer.OK {
				t.Fatalf("%s: %+v, %v", command.Command, answer, err)
			}
		},
	})
	process.Signal(syscall.SIGTERM)
	f.wantEnd(process.Wait(), 0, ending.Operator)
	rig.WantText(t, f.ops(), "stop close")
}
