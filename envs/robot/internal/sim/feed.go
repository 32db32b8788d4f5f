package sim

import (
	"context"
	"encoding/json"
	"net"
	"sync"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
)

// Subscribe feeds a device from its emulator, with no broker between them.
func (s *Simulation) Subscribe(_ context.Context, d *robotfile.Device, hear func(driver.Message), _ func(error)) (leave func(), err error) {
	near, far := net.Pipe()
	var ends sync.WaitGroup
	ends.Go(func() { _ = s.Emulators[d.Name].Serve(far) }) // it ends when the pipe is closed
	ends.Go(func() {
		for messages := json.NewDecoder(near); ; {
			var message driver.Message
			if messages.Decode(&message) != nil {
				return
			}
			hear(message)
		}
	})
	return func() {
		near.Close()
		ends.Wait()
	}, nil
}
