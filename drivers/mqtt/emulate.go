package mqtt

import (
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/mqtt/mqttsim"
)

// emulate builds the publisher that the device's section of `sim:` describes.
// It is quick enough that no reading goes stale.
func emulate(readings []reading, topics []string, section conf.Node) driver.Emulator {
	every := 50 * time.Millisecond
	for _, r := range readings {
		every = min(every, (r.MaxAge-r.lag)/4)
	}
	return mqttsim.New(section, topics, max(every, time.Millisecond))
}
