// Package mqtt is a device that only listens: its readings are fields of the
// JSON messages that a camera process or a microcontroller publishes.
//
// It has no MQTT client of its own. It declares its topics, and the runtime
// subscribes to them. docs/mqtt-driver.md describes its keys and the messages.
package mqtt
