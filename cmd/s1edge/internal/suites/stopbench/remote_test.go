package stopbench

import (
	"encoding/json"
	"errors"
	"regexp"
	"testing"

	"github.com/gorilla/websocket"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/supervise"
)

// An mqttOperator is an operator at the far side of a broker.
type mqttOperator struct {
	url, commands string
	peer          *brokertest.Peer
	instance      string // of the last run
}

func newOperator(b *testing.B, robot string) *mqttOperator {
	url := brokertest.Start(b).URL
	return &mqttOperator{url: url, commands: broker.Command.Of(robot), peer: brokertest.Join(b, broker.Config{URL: url}, broker.Status.Of(robot))}
}

// awaitRun returns once a new run is listening.
func (o *mqttOperator) awaitRun() {
	var status supervise.Status
	o.peer.Next(func(m broker.Message) bool {
		return json.Unmarshal(m.Payload, &status) == nil && status.Instance != o.instance
	})
	o.instance = status.Instance
}

func (o *mqttOperator) stop() { o.peer.Send(o.commands, `{"command":"stop"}`) }

var address = regexp.MustCompile(`://[0-9.:]+`)

// watchDashboard takes and echoes the frames of a robot's page, as an open browser does, until the run ends.
func watchDashboard(b *testing.B, process *rig.Process, robot string) {
	page, _, err := websocket.DefaultDialer.Dial("ws"+address.FindString(process.AwaitStderr("http://"))+"/api/stream", nil)
	rig.Check(b, err)
	var frame struct{ Sent int64 }
	echo := func() error {
		return errors.Join(page.WriteJSON(map[string]any{"sent": frame.Sent, "focus": robot}), page.ReadJSON(&frame))
	}
	rig.Check(b, echo())
	go func() {
		for echo() == nil {
			continue
		}
		_ = page.Close()
	}()
}
