package uplink

import (
	"context"

	"s1edge/internal/picture"
	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

// PublishImages puts a robot's frames on a broker until end is called. They have a connection
// of their own, so that no status or ack waits behind one. Call it as you would Connect.
func PublishImages(config broker.Config, supervisor *supervise.Supervisor) (end func(), err error) {
	const waiting, smallerSide = 8, 800
	client, err := broker.Connect(config, broker.Session{Role: "images"})
	if err != nil {
		return nil, err
	}
	status, _ := supervisor.Status()
	frames := make(queue[broker.Message], waiting)
	supervisor.ListenToImages(func(digest string, jpeg []byte) {
		frames.add(broker.Message{Topic: broker.Images.Of(status.Robot) + "/" + digest, Payload: jpeg})
	})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for client.Await(ctx) == nil {
			select {
			case frame := <-frames:
				if len(frame.Payload) > broker.MaxPayload {
					frame.Payload, _ = picture.Fit(frame.Payload, 0, smallerSide)
				}
				if len(frame.Payload) <= broker.MaxPayload {
					_ = client.Publish(ctx, frame) // the page says that it has no frame
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() { cancel(); client.Close() }, nil
}
