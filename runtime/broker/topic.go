package broker

import "strings"

const prefix = "s1edge/v1/"

// AnyRobot stands for every robot in a subscription.
const AnyRobot = "+"

// A Channel is one of a robot's topics.
type Channel string

// The channels.
const (
	Status       Channel = "status"
	Events       Channel = "events"
	Readings     Channel = "readings"
	Updates      Channel = "updates" // of the last readings, while the robot is at rest
	Images       Channel = "images"  // followed by a level with the frame's digest
	Command      Channel = "command"
	Stop         Channel = "stop"
	Ack          Channel = "ack"
	Heartbeat    Channel = "heartbeat"
	ModelRequest Channel = "model/request"
	ModelReply   Channel = "model/reply"
)

// Of returns the channel's topic for a robot.
func (c Channel) Of(robot string) string { return prefix + robot + "/" + string(c) }

// RobotOf returns the robot that a topic belongs to.
func RobotOf(topic string) string {
	robot, _, _ := strings.Cut(strings.TrimPrefix(topic, prefix), "/")
	return robot
}
