package feetechsim

import (
	"io"
	"slices"
	"time"

	"s1edge/drivers/feetech/internal/sts"
)

// frameGap is the quiet after which the servos give up on half a packet. Until
// then they take whatever comes for the rest of it.
const frameGap = 10 * time.Millisecond

// Serve answers requests until the wire fails, and returns that failure.
func (a *Arm) Serve(wire io.ReadWriter) error {
	var (
		scanner    sts.Scanner
		receivedAt time.Time
	)
	buffer := make([]byte, 4096)
	for {
		n, err := wire.Read(buffer)
		if err != nil {
			return err
		}
		if time.Since(receivedAt) > frameGap {
			scanner = sts.Scanner{}
		}
		receivedAt = time.Now()
		out := a.echoOf(buffer[:n])
		for _, request := range scanner.Scan(buffer[:n]) {
			replies, notify := a.receive(request)
			notify()
			out = append(out, replies...)
		}
		if len(out) > 0 {
			if _, err := wire.Write(out); err != nil {
				return err
			}
		}
	}
}

func (a *Arm) echoOf(data []byte) []byte {
	defer a.lock()()
	if a.line.echo {
		return slices.Clone(data)
	}
	return nil
}

// receive acts on a request. notify tells the observers, once the lock is free.
func (a *Arm) receive(request sts.Frame) (replies []byte, notify func()) {
	defer a.lock()()
	if a.line.losesWrite(request) {
		return nil, func() {}
	}
	for _, reply := range a.execute(request) {
		replies = append(replies, a.line.carry(reply.Bytes())...)
	}
	return replies, a.log.Add(received{a.now, request})
}

func (a *Arm) execute(request sts.Frame) []sts.Frame {
	switch request.Code {
	case sts.SyncRead:
		return a.syncRead(request.Params)
	case sts.SyncWrite:
		for id, params := range splitSyncWrite(request.Params) {
			if s := a.servoWithID(id); s != nil {
				s.write(params)
			}
		}
		return nil
	}
	var replies []sts.Frame
	for _, s := range a.servos {
		if request.ID != s.id() && request.ID != sts.Broadcast {
			continue
		}
		if data, ok := s.execute(request); ok && request.ID != sts.Broadcast && !s.silent {
			replies = append(replies, s.reply(data))
		}
	}
	return replies
}

func (a *Arm) syncRead(params []byte) []sts.Frame {
	if len(params) < 2 {
		return nil
	}
	var replies []sts.Frame
	for _, id := range params[2:] {
		s := a.servoWithID(sts.ID(id))
		if s == nil || s.silent {
			break // the rest wait for its reply
		}
		if data, ok := s.read(params[:2]); ok {
			replies = append(replies, s.reply(data))
		}
	}
	return replies
}

// splitSyncWrite returns each servo's share as an address followed by data.
func splitSyncWrite(params []byte) map[sts.ID][]byte {
	if len(params) < 2 || (len(params)-2)%(int(params[1])+1) != 0 {
		return nil
	}
	writes := map[sts.ID][]byte{}
	for share := range slices.Chunk(params[2:], int(params[1])+1) {
		writes[sts.ID(share[0])] = slices.Concat(params[:1], share[1:])
	}
	return writes
}

func (s *servo) execute(request sts.Frame) (data []byte, ok bool) {
	switch request.Code {
	case sts.Ping:
	case sts.Read:
		return s.read(request.Params)
	case sts.Write:
		s.write(request.Params)
	case sts.StagedWrite:
		s.staged = request.Params
	case sts.Action:
		s.write(s.staged)
		s.staged = nil
	default:
		return nil, false
	}
	return nil, true
}

// read takes an address and a count.
func (s *servo) read(params []byte) (data []byte, ok bool) {
	if len(params) != 2 || int(params[0])+int(params[1]) > len(s.table) {
		return nil, false
	}
	s.publish()
	return slices.Clone(s.table[params[0] : params[0]+params[1]]), true
}

func (s *servo) reply(data []byte) sts.Frame {
	return sts.Frame{ID: s.id(), Code: byte(s.alarms()), Params: data}
}
