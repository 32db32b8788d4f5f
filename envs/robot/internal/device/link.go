package device

import (
	"context"

	"s1edge/drivers/driver"
	"s1edge/runtime/broker"
	"s1edge/runtime/stop"
)

// linker is a session's Host.Link. The link lasts as long as the session does.
func (c *Connection) linker(s *session) func(func(driver.Message), func(error)) (driver.Link, error) {
	return func(receive func(driver.Message), changed func(error)) (driver.Link, error) {
		hear := func(message driver.Message) { s.tell(func() { receive(message) }) }
		tell := func(lost error) { s.tell(func() { changed(lost) }) }
		if dial := c.emulated(); dial != nil {
			wire := dial()
			context.AfterFunc(s.ctx, func() { _ = wire.Close() })
			return driver.WireLink(wire, hear, tell), nil
		}
		access, err := c.access()
		if err != nil {
			return nil, err
		}
		session := listening(c.Device, hear, tell)
		if !c.set.ReadOnly {
			session.Role, session.Abrupt, session.Will = "actuator", true, &broker.Message{Topic: c.Feed.Stop.Topic, Payload: c.Feed.Stop.Payload}
		}
		client, err := access.Connect(session)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(s.ctx, func() {
			// A broker keeps no order between two connections. So each ends with the stop, here or as its will.
			if session.Will != nil {
				ctx, cancel := context.WithTimeout(context.Background(), stop.AttemptDeadline)
				defer cancel()
				_ = client.Publish(ctx, *session.Will)
			}
			client.Close()
		})
		return brokerLink{client}, nil
	}
}

type brokerLink struct{ *broker.Client }

func (l brokerLink) Publish(ctx context.Context, message driver.Message) error {
	return l.Client.Publish(ctx, broker.Message{Topic: message.Topic, Payload: message.Payload}) // never retained
}
