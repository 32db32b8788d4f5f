package robotfile

import (
	"errors"

	"s1edge/runtime/broker"
)

// OverMQTT reports whether the device takes commands through a broker.
func (d *Device) OverMQTT() bool { return d.Feed != nil && d.Feed.Stop != nil }

// AccessOf returns the way to the broker of a device that has a Feed.
func (f *File) AccessOf(d *Device) (broker.Access, error) {
	if access, given := f.Access[d.Name]; given {
		return access, nil
	}
	config := f.Broker.For(d.Feed.Broker)
	if config.URL == "" {
		return broker.Access{}, errors.New("it has no broker; add `broker: mqtt://HOST` to this device or under `supervisor:`, or pass --broker")
	}
	return config.Read()
}
