package device

import (
	"cmp"
	"context"
	"errors"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
	"s1edge/runtime/ending"
)

// brokerTimeout is how long a device's broker has to answer at the start.
const brokerTimeout = 5 * time.Second

// Subscribe starts the messages of a device's feed, which flow until leave is called.
// changed is told why its link is down, or nil when it is up.
type Subscribe func(ctx context.Context, d *robotfile.Device, hear func(driver.Message), changed func(error)) (leave func(), err error)

// AtBroker uses the file's broker as it is set when a device connects, since a flag may have changed it.
func AtBroker(f *robotfile.File) Subscribe {
	return func(ctx context.Context, d *robotfile.Device, hear func(driver.Message), changed func(error)) (func(), error) {
		config := f.Broker.For(d.Feed.Broker)
		if config.URL == "" {
			return nil, errors.New("it has no broker to listen to; add `broker: mqtt://HOST` to this device or under `supervisor:`, or pass --broker")
		}
		client, err := broker.Connect(config, listening(d, hear, changed))
		if err != nil {
			return nil, err
		}
		waiting, cancel := context.WithTimeout(ctx, brokerTimeout)
		defer cancel()
		if err := client.Await(waiting); err != nil {
			client.Close()
			return nil, cmp.Or(ctx.Err(), err)
		}
		return client.Close, nil
	}
}

func listening(d *robotfile.Device, hear func(driver.Message), changed func(error)) broker.Session {
	session := broker.Session{Role: "sensor", Changed: changed, Subscriptions: map[string]func(broker.Message){}}
	for _, topic := range d.Feed.Topics {
		session.Subscriptions[topic] = func(message broker.Message) { hear(driver.Message(message)) }
	}
	return session
}

// tell passes news to a driver, which may panic.
func (s *session) tell(news func()) {
	if err := ending.Catch(func() error { news(); return nil }); err != nil {
		s.conn.raise(s, err, false)
	}
}

// subscriber is a session's Host.Subscribe. Only Connect calls it, so a sensor's session
// that is there to send a stop never touches the network.
func (c *Connection) subscriber(s *session) func(context.Context, func(driver.Message)) error {
	return func(ctx context.Context, hear func(driver.Message)) error {
		leave, err := c.set.Subscribe(ctx, c.Device, func(message driver.Message) { s.tell(func() { hear(message) }) }, func(lost error) {
			if s.listener != nil {
				s.tell(func() { s.listener.LinkChanged(lost) })
			} else if lost != nil {
				c.forget(s, driver.Sample{Unknown: lost.Error()})
			}
		})
		if err == nil {
			context.AfterFunc(s.ctx, leave)
		}
		return err
	}
}
