package feetechsim

import (
	"context"
	"slices"
	"time"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

// logSize is how many packets are remembered at least: minutes of motion.
const logSize = 20_000

// A Packet is a request that reached the servos.
type Packet struct {
	At       time.Time
	Bytes    []byte
	Writes   bool // it is neither a ping nor a read
	Actuates bool // it writes a goal or switches torque
	Goals    Pose // the goals that it writes, by joint
}

type received struct {
	at    time.Time
	frame sts.Frame
}

// Packets returns what has been received, oldest first. It forgets all but the
// last 20,000 or more.
func (a *Arm) Packets() []Packet {
	defer a.lock()()
	packets := make([]Packet, len(a.log))
	for i, entry := range a.log {
		packets[i] = a.describe(entry)
	}
	return packets
}

// Observe calls see with every packet from now until stop is called. The call
// comes after the packet has taken effect and before its replies are sent, so
// see may inject a fault at an exact packet, or block to delay the servos.
func (a *Arm) Observe(see func(Packet)) (stop func()) {
	defer a.lock()()
	a.observers = append(a.observers, &see)
	return func() {
		defer a.lock()()
		a.observers = slices.DeleteFunc(a.observers, func(other *func(Packet)) bool { return other == &see })
	}
}

// Await returns the next packet that match accepts, or the context's error.
// match may look at the arm, so this also waits for a state of the world.
func (a *Arm) Await(ctx context.Context, match func(Packet) bool) (Packet, error) {
	found := make(chan Packet, 1)
	defer a.Observe(func(packet Packet) {
		if match(packet) {
			select {
			case found <- packet:
			default:
			}
		}
	})()
	select {
	case packet := <-found:
		return packet, nil
	case <-ctx.Done():
		return Packet{}, ctx.Err()
	}
}

// record logs a request, and returns the call that tells the observers.
func (a *Arm) record(request sts.Frame) (notify func()) {
	if len(a.log) == 2*logSize {
		a.log = slices.Delete(a.log, 0, logSize)
	}
	entry := received{a.now, request}
	a.log = append(a.log, entry)
	if len(a.observers) == 0 {
		return func() {}
	}
	packet, observers := a.describe(entry), slices.Clone(a.observers)
	return func() {
		for _, see := range observers {
			(*see)(packet)
		}
	}
}

func (a *Arm) describe(entry received) Packet {
	request := entry.frame
	packet := Packet{At: entry.at, Bytes: request.Bytes(), Writes: writes(request), Actuates: request.Code == sts.Action}
	var shares map[sts.ID][]byte
	switch request.Code {
	case sts.SyncWrite:
		shares = splitSyncWrite(request.Params)
	case sts.Write:
		shares = map[sts.ID][]byte{request.ID: request.Params}
	}
	for _, s := range a.servos {
		params, addressed := shares[s.id()]
		if !addressed {
			params = shares[sts.Broadcast]
		}
		packet.Actuates = packet.Actuates || touches(params, sts.Torque) || touches(params, sts.Goal)
		if touches(params, sts.Goal) {
			var written sts.Table
			copy(written[params[0]:], params[1:])
			if packet.Goals == nil {
				packet.Goals = Pose{}
			}
			packet.Goals[s.name] = s.table.Range().Degrees(motion.Ticks(written.Get(sts.Goal)))
		}
	}
	return packet
}

func writes(request sts.Frame) bool {
	return request.Code != sts.Ping && request.Code != sts.Read && request.Code != sts.SyncRead
}
