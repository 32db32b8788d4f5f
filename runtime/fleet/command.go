package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

// ErrNoAck means that a command was sent, and may or may not have been carried out.
var ErrNoAck = errors.New("no ack came")

// A Refusal is a robot's own word for why it did not carry out a command, or
// could not confirm a stop.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// An ackKey names the ack that is awaited. With the robot in it, no robot can
// answer for another.
type ackKey struct{ robot, id string }

// Send gives a command a fresh id, sends it, and returns nil once the robot has
// carried it out. ctx bounds the wait. A command with no token gets the latest;
// give it that of the status which a person saw, where there is one.
//
// Only a stop is sent more than once. It needs no status, and waits for none.
func (f *Fleet) Send(ctx context.Context, robot string, command supervise.Command) error {
	if err := f.checkFollowed(robot); err != nil {
		return err
	}
	if command.Command == supervise.Stop {
		return f.noteStop(robot, f.stop(ctx, robot))
	}
	err := f.Await(ctx)
	if err == nil && command.Token == "" {
		command.Token, err = f.token(ctx, robot)
	}
	if err != nil {
		return err
	}
	command.ID = rand.Text()
	return f.sendOnce(ctx, robot, command)
}

func (f *Fleet) sendOnce(ctx context.Context, robot string, command supervise.Command) error {
	message, acks, forget := f.prepare(robot, command)
	defer forget()
	_ = f.client.Publish(ctx, message) // one that fails may still have left; only the ack tells
	select {
	case ack := <-acks:
		return ackError(ack)
	case <-ctx.Done():
		return noAck(robot)
	}
}

// Heartbeat tells a robot that a supervisor is there, now.
func (f *Fleet) Heartbeat(ctx context.Context, robot string) error {
	return f.HeartbeatFrom(ctx, robot, f.id)
}

// Beat sends heartbeats until ctx is done: several in the time that the robot allows, so that one may be lost.
func (f *Fleet) Beat(ctx context.Context, name string) {
	const beatsInTime, shortest, longest = 4, 20 * time.Millisecond, 250 * time.Millisecond
	for ctx.Err() == nil {
		_ = f.Heartbeat(ctx, name) // Follow.Link tells of a link that is down
		period := longest
		if robot, _ := f.Robot(name); robot.HeartbeatMS > 0 {
			period = min(max(time.Duration(robot.HeartbeatMS/beatsInTime)*time.Millisecond, shortest), longest)
		}
		select {
		case <-time.After(period):
		case <-ctx.Done():
		}
	}
}

// HeartbeatFrom passes on the heartbeat of another, whom the robot's status then names.
func (f *Fleet) HeartbeatFrom(ctx context.Context, robot, from string) error {
	if err := CheckName(robot); err != nil {
		return err
	}
	payload, _ := json.Marshal(map[string]string{"from": from}) // text always encodes
	return f.client.Publish(ctx, broker.Message{Topic: broker.Heartbeat.Of(robot), Payload: payload})
}

func (f *Fleet) checkFollowed(robot string) error {
	if only := f.follow.Only; only != "" && robot != only {
		return fmt.Errorf("this connection follows only %s, and would not hear an ack from %.60q", only, robot)
	}
	return CheckName(robot)
}

func (f *Fleet) token(ctx context.Context, name string) (string, error) {
	for {
		f.mu.Lock()
		robot := f.robots[name]
		changed := f.changed
		f.mu.Unlock()
		if robot.onBroker && robot.State == supervise.Offline {
			return "", fmt.Errorf("%s is offline; check its network, and that `s1edge serve` is running on it", name)
		} else if robot.onBroker {
			return robot.Token, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", fmt.Errorf("%s has no status on this broker; check its name, that it is running, and that the broker's ACL lets you read it", name)
		}
	}
}

// prepare gives a command an id if it has none, and listens for its ack until forget is called.
func (f *Fleet) prepare(robot string, command supervise.Command) (message broker.Message, ack <-chan supervise.Ack, forget func()) {
	command.ID = cmp.Or(command.ID, rand.Text())
	payload, _ := json.Marshal(command) // text and Fields always encode
	key, acks := ackKey{robot, command.ID}, make(chan supervise.Ack, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.awaited[key] = acks
	return broker.Message{Topic: broker.Command.Of(robot), Payload: payload}, acks, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.awaited, key)
	}
}

func (f *Fleet) handleAck(m broker.Message) {
	var ack supervise.Ack
	if json.Unmarshal(m.Payload, &ack) != nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case f.awaited[ackKey{broker.RobotOf(m.Topic), ack.ID}] <- ack:
	default: // another supervisor's, or a second answer
	}
}

func ackError(ack supervise.Ack) error {
	if ack.OK {
		return nil
	}
	return Refusal(ack.Error)
}

func noAck(robot string) error {
	return fmt.Errorf("%w from %s; check its name, that it is running, and that the broker's ACL lets you command it", ErrNoAck, robot)
}
