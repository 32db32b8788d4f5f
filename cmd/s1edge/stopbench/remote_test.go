package stopbench

import (
	"encoding/json"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/supervise"
)

// A remote is an operator at the far side of a broker.
type remote struct {
	url, commands string
	peer          *brokertest.Peer
	instance      string // of the last run
}

func newRemote(b *testing.B, robot string) *remote {
	url := brokertest.Start(b).URL
	return &remote{url: url, commands: broker.Command.Of(robot), peer: brokertest.Join(b, broker.Config{URL: url}, broker.Status.Of(robot))}
}

func (r *remote) flags() []string {
	if r == nil {
		return nil
	}
	return []string{"--broker", r.url}
}

// awaitRun returns once a new run is listening.
func (r *remote) awaitRun() {
	if r == nil {
		return
	}
	var status supervise.Status
	r.peer.Next(func(m broker.Message) bool {
		return json.Unmarshal(m.Payload, &status) == nil && status.Instance != r.instance
	})
	r.instance = status.Instance
}

func (r *remote) stop() { r.peer.Send(r.commands, `{"command":"stop"}`) }
