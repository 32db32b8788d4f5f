package campaign

import (
	"context"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
)

const publishPeriod = 50 * time.Millisecond

// A publisher is a device with a sensor that speaks MQTT.
type publisher interface {
	// publish is called with the episode locked.
	publish() driver.Message
}

// subscriber stands in for the broker, and for the runtime's client.
func (s *virtualRun) subscriber(p publisher, fault func(error)) func(context.Context, func(driver.Message)) error {
	return func(_ context.Context, hear func(driver.Message)) error {
		go func() {
			for s.wait(publishPeriod) {
				unlock := s.lock()
				message := p.publish()
				unlock()
				if err := ending.Catch(func() error { hear(message); return nil }); err != nil {
					fault(err)
				}
			}
		}()
		return nil
	}
}
