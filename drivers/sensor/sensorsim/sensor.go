// Package sensorsim emulates I2C sensors at the level of their registers, as
// their data sheets describe them. It starts no goroutine.
package sensorsim

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/internal/emulation"
)

// A Quantity is something that a chip measures.
type Quantity struct {
	Name, Unit string
	Usual      float64 // in a world that does not say
}

// A World returns a quantity as it is now.
type World func(name string) float64

// A Sensor is an emulated chip on a board, and the world that it measures.
type Sensor struct {
	board      *boardsim.Board
	address    boards.I2CAddress
	quantities []Quantity
	values     map[string]*emulation.Value
	newChip    func(World) boardsim.Chip
}

// Attach reads a device's section of `sim:`, and plugs its chip in.
func Attach(section conf.Node, board *boardsim.Board, address boards.I2CAddress, quantities []Quantity, newChip func(World) boardsim.Chip) *Sensor {
	s := &Sensor{board, address, quantities, map[string]*emulation.Value{}, newChip}
	var names []string
	for _, quantity := range quantities {
		names = append(names, quantity.Name)
	}
	section.Only(names...)
	for _, quantity := range quantities {
		s.values[quantity.Name] = emulation.ReadValue(section.Get(quantity.Name), board, quantity.Usual)
	}
	s.PowerOn()
	return s
}

// Now returns a quantity of the world.
func (s *Sensor) Now(name string) float64 { return s.values[name].Now() }

// Force replaces a quantity from now on.
func (s *Sensor) Force(name string, value float64) { s.values[name].Force(value) }

// PowerOff takes the chip off the bus.
func (s *Sensor) PowerOff() { s.board.Plug(s.address, nil) }

// PowerOn puts the chip on the bus, with none of the settings that it had.
func (s *Sensor) PowerOn() { s.board.Plug(s.address, &exclusive{chip: s.newChip(s.Now)}) }

// World gives the quantities that are not as usual, or else the first.
func (s *Sensor) World() string {
	say := func(q Quantity) string {
		return strings.TrimSpace(fmt.Sprintf("%s is %g %s", q.Name, math.Round(s.Now(q.Name)*100)/100, q.Unit))
	}
	var unusual []string
	for _, quantity := range s.quantities {
		if s.Now(quantity.Name) != quantity.Usual {
			unusual = append(unusual, say(quantity))
		}
	}
	if len(unusual) == 0 {
		return say(s.quantities[0])
	}
	return strings.Join(unusual, ", ")
}

// exclusive gives a chip one transfer at a time, as a bus does.
type exclusive struct {
	mu   sync.Mutex
	chip boardsim.Chip
}

func (e *exclusive) Write(data []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.chip.Write(data)
}

func (e *exclusive) Read(into []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.chip.Read(into)
}

// counts is a value as a 16-bit converter gives it.
func counts(value float64) uint16 {
	return uint16(int16(min(max(math.Round(value), math.MinInt16), math.MaxInt16)))
}
