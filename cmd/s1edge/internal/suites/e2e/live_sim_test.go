package e2e

import (
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

func TestASimulatedArmPicksWhatALiveCameraSees(t *testing.T) {
	t.Parallel()
	mosquitto, workspace := brokertest.Start(t), rig.New(t)
	workspace.WriteExample("stack", rig.FastArm, rig.Add(rig.LongTimeouts))
	camera := brokertest.Join(t, broker.Config{URL: mosquitto.URL})
	go func() {
		const seen = `{"objects": [{"name": "red block", "x": 170, "y": -60}, {"name": "blue block", "x": 220, "y": 70}]}`
		for due := time.Tick(30 * time.Millisecond); t.Context().Err() == nil; <-due {
			_ = camera.Publish(t.Context(), broker.Message{Topic: "sensors/camera/blocks", Payload: []byte(seen)})
		}
	}()
	workspace.Run("run", "stack.yaml", "--sim", "--live", "camera", "--broker", mosquitto.URL).
		Want(t, 0, "listen to the broker: camera", "blue block on the table at x 220, y 70; red block on blue block")
	workspace.Run("run", "stack.yaml", "--sim", "--live", "arm").Want(t, 2, `"arm" is no device that listens`)
	workspace.Run("run", "stack.yaml", "--live", "camera").Want(t, 2, "add --sim")
}
