package gpiosim

import (
	"sync/atomic"

	"s1edge/boards/boardsim"
)

// A Contact says how a switch is wired.
type Contact struct {
	Pin            string
	ClosedLevel    int // what it connects the pin to
	NormallyClosed bool
}

// A Switch is an emulated button, door switch, bumper or limit switch.
type Switch struct {
	world  func() bool
	forced atomic.Pointer[bool]
	cut    atomic.Bool
}

// NewSwitch wires one up. It is tripped whenever world says so.
func NewSwitch(board *boardsim.Board, contact Contact, world func() bool) *Switch {
	s := &Switch{world: world}
	board.Wire(contact.Pin, func() (int, bool) {
		return contact.ClosedLevel, s.Tripped() != contact.NormallyClosed && !s.cut.Load()
	})
	return s
}

// Set trips or releases it from now on, whatever its world says.
func (s *Switch) Set(tripped bool) { s.forced.Store(&tripped) }

// Cut cuts its wire, or mends it.
func (s *Switch) Cut(cut bool) { s.cut.Store(cut) }

// Tripped reports whether the switch itself is tripped, whatever has become of its wire.
func (s *Switch) Tripped() bool {
	if forced := s.forced.Load(); forced != nil {
		return *forced
	}
	return s.world()
}

// World implements driver.Attachment.
func (s *Switch) World() string {
	state := map[bool]string{true: "tripped", false: "not tripped"}[s.Tripped()]
	if s.cut.Load() {
		return state + ", and its wire is cut"
	}
	return state
}
