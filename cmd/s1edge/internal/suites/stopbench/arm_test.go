package stopbench

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
)

// The arm swings from -100 to 100 degrees, at the example's speed.
const (
	swinging      = "shoulder_pan"
	fullSpeedFrom = -85
	fullSpeedTo   = 85
)

var armKind = robotKind{
	example: "arm", device: "arm", overlap: 4,
	edits: []rig.Edit{
		{Old: "home: {shoulder_pan: 0,", New: "far: {shoulder_pan: 100, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}\n      home: {shoulder_pan: -100,"},
		{Old: "\nactions:\n", New: "\nactions:\n  swing: {description: Swing round., do: [{arm.move: {pose: far}}]}\n"},
		{Old: "\ntasks:\n", New: "\ntasks:\n  swing: {goal: Swing round., rules: [{do: swing}]}\n"},
	},
	watch: func(emulator driver.Emulator) observedDevice { return arm{emulator.(*feetechsim.Arm)} },
}

type arm struct{ *feetechsim.Arm }

func (a arm) progress() (heard, cruising <-chan struct{}) {
	live, fast := make(chan struct{}), make(chan struct{})
	isLive, isFast := sync.OnceFunc(func() { close(live) }), sync.OnceFunc(func() { close(fast) })
	a.Observe(func(packet feetechsim.Packet) {
		if goal, sent := packet.Goals[swinging]; sent {
			if isLive(); goal > fullSpeedFrom {
				isFast()
			}
		}
	})
	return live, fast
}

func (a arm) tripInterlock(sending func()) {
	reads := 0
	a.Observe(func(packet feetechsim.Packet) {
		if packet.Writes {
			return
		}
		// The replies to this read are made already, so the next carries the change.
		if reads++; reads == 1 {
			a.SetTemperature("elbow_flex", 67)
		} else if reads == 2 {
			sending()
		}
	})
}

// stopAfter knows the hold by its goal: each of the swing's setpoints is
// further on than the one before, and a hold never is.
func (a arm) stopAfter(trigger time.Time) (stop, bool) {
	packets := a.Packets()
	last := feetechsim.Degrees(-180)
	for i, packet := range packets {
		goal, sent := packet.Goals[swinging]
		switch {
		case !sent:
		case packet.At.After(trigger) && goal <= last:
			return holdAfter(packets[i-1], packet), !packets[i-1].Writes && last < fullSpeedTo
		default:
			last = goal
		}
	}
	confirming := packets[len(packets)-2:]
	atRest := !slices.ContainsFunc(confirming, func(p feetechsim.Packet) bool { return p.Writes || p.At.Before(trigger) })
	return stop{at: confirming[0].At, command: confirming[0].Bytes}, atRest && last < fullSpeedTo
}

func holdAfter(read, write feetechsim.Packet) stop {
	// A sync read is FF FF FE, its length, 82, an address, a count, the IDs and a checksum.
	const countAt, besidesIDs, replyOverhead = 6, 8, 6
	replies := (len(read.Bytes) - besidesIDs) * (replyOverhead + int(read.Bytes[countAt]))
	return stop{at: write.At, query: read.Bytes, replyLength: replies, command: write.Bytes}
}

func (a arm) arrival(command []byte) <-chan time.Time {
	arrived := make(chan time.Time, 1)
	a.Observe(func(packet feetechsim.Packet) {
		if bytes.Equal(packet.Bytes, command) {
			arrived <- packet.At
		}
	})
	return arrived
}

func (a arm) angles() map[string]float64 {
	angles := map[string]float64{}
	for name, joint := range a.Joints() {
		angles[name] = float64(joint.Position)
	}
	return angles
}
