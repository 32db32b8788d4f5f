package robot

import (
	"context"
	"encoding/json"
	"net"
	"sync"

	"s1edge/drivers/driver"
)

// subscribe feeds a device from its emulator, with no broker between them.
func (s *Simulation) subscribe(_ context.Context, d *device, hear func(driver.Message), _ func(error)) (leave func(), err error) {
	near, far := net.Pipe()
	var ends sync.WaitGroup
	ends.Go(func() { _ = s.Emulators[d.name].Serve(far) }) // it ends when the pipe is closed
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

// introduce shows each emulated camera the worlds that it can look at.
func introduce(emulators map[string]driver.Emulator) {
	scenes := map[string]driver.Scene{}
	for name, emulator := range emulators {
		if scene, ok := emulator.(driver.Scene); ok {
			scenes[name] = scene
		}
	}
	for _, emulator := range emulators {
		if onlooker, ok := emulator.(driver.Onlooker); ok {
			onlooker.LookAt(scenes)
		}
	}
}
