// Package sts is the wire format and the control table of Feetech's STS servos.
package sts

import (
	"bytes"
	"slices"
)

// An ID addresses a servo.
type ID byte

const (
	// MaxID is the highest ID that the vendor's own software accepts.
	MaxID = 252
	// Broadcast addresses every servo. No reply ever carries it.
	Broadcast ID = 0xFE
)

// The instructions.
const (
	Ping        byte = 0x01
	Read        byte = 0x02
	Write       byte = 0x03
	StagedWrite byte = 0x04
	Action      byte = 0x05
	SyncRead    byte = 0x82
	SyncWrite   byte = 0x83
)

// Overhead is the size of a frame without its parameters.
const Overhead = 6

const (
	header   = "\xFF\xFF"
	maxFrame = 250
)

// A Frame is a request or a reply: FF FF id length code params… checksum.
type Frame struct {
	ID     ID
	Code   byte // a request's instruction, or a reply's Alarms
	Params []byte
}

// Bytes encodes the frame.
func (f Frame) Bytes() []byte {
	data := append([]byte(header), byte(f.ID), byte(len(f.Params)+2), f.Code)
	data = append(data, f.Params...)
	return append(data, checksum(data[len(header):]))
}

func checksum(body []byte) byte {
	var sum byte
	for _, b := range body {
		sum += b
	}
	return ^sum
}

// A Span is a run of bytes in the control table.
type Span struct{ Start, Count byte }

// ReadAll asks servos for a span each. They answer in the order of ids.
func ReadAll(span Span, ids []ID) Frame {
	params := []byte{span.Start, span.Count}
	for _, id := range ids {
		params = append(params, byte(id))
	}
	return Frame{Broadcast, SyncRead, params}
}

// A Setting is a value for one servo.
type Setting struct {
	ID    ID
	Value int
}

// WriteAll sets one register in several servos at once. None answers.
func WriteAll(register Register, settings []Setting) Frame {
	params := []byte{register.Start, register.Count}
	for _, setting := range settings {
		params = append(params, byte(setting.ID))
		params = append(params, register.encode(setting.Value)...)
	}
	return Frame{Broadcast, SyncWrite, params}
}

// A Scanner finds frames in a byte stream. Its zero value is ready for use.
type Scanner struct{ pending []byte }

// Scan takes more bytes, and returns the frames that they complete.
//
// The protocol does not escape FF FF in data, so a header proves nothing. One
// that leads to no valid frame costs a single byte, and the search goes on.
func (s *Scanner) Scan(data []byte) []Frame {
	var frames []Frame
	rest := slices.Concat(s.pending, data)
	for len(rest) >= Overhead {
		size := int(rest[3]) + 4
		plausible := bytes.HasPrefix(rest, []byte(header)) && rest[2] != 0xFF && size >= Overhead && size <= maxFrame
		if plausible && len(rest) < size {
			break
		}
		if plausible && checksum(rest[2:size-1]) == rest[size-1] {
			frames = append(frames, Frame{ID(rest[2]), rest[4], rest[5 : size-1 : size-1]})
			rest = rest[size:]
		} else {
			rest = rest[1:]
		}
	}
	s.pending = rest
	return frames
}
