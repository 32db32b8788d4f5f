package feetechsim

import (
	"context"
	"time"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/motion"
)

// A Packet is a request that reached the servos.
type Packet struct {
	At       time.Time
	Bytes    []byte
	Writes   bool // it is neither a ping nor a read
	Actuates bool // it writes a goal or switches torque
	Goals    Pose // the goals that it writes, by joint
}

// A received is a Packet as the log keeps it, in a fraction of the memory.
type received struct {
	at    time.Time
	frame sts.Frame
}

// Packets returns what has been received, oldest first. It forgets all but the
// last 20,000 or more.
func (a *Arm) Packets() []Packet {
	defer a.lock()()
	packets := []Packet{}
	for _, entry := range a.log.Entries() {
		packets = append(packets, a.describe(entry))
	}
	return packets
}

// Observe calls see with every packet from now until stop is called. The call
// comes after the packet has taken effect and before its replies are sent, so
// see may inject a fault at an exact packet, or block to delay the servos.
func (a *Arm) Observe(see func(Packet)) (stop func()) {
	return a.log.Observe(func(entry received) {
		unlock := a.lock()
		packet := a.describe(entry)
		unlock()
		see(packet)
	})
}

// Await returns the next packet that match accepts, or the context's error.
// match may look at the arm, so this also waits for a state of the world.
func (a *Arm) Await(ctx context.Context, match func(Packet) bool) (Packet, error) {
	return emulation.Await(ctx, a.Observe, match)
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
