package robot

import (
	"fmt"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
)

// A Simulation puts an emulator behind each of a file's ports, on a
// pseudo-terminal, and behind each feed and pin, so that the real drivers run.
type Simulation struct {
	Emulators map[string]driver.Emulator // by device
	Board     *boardsim.Board
	Attached  map[string]driver.Attachment // to Board, by device
	terminals map[string]*port.PTY
}

// Simulate starts the emulators of a file.
func Simulate(file *File) (*Simulation, error) {
	s := &Simulation{Emulators: file.Emulators(), terminals: map[string]*port.PTY{}}
	s.Board, s.Attached = file.EmulatedBoard()
	for _, d := range file.devices {
		if s.Attached[d.name] != nil {
			continue
		}
		var err error
		if emulator := s.Emulators[d.name]; emulator == nil {
			err = fmt.Errorf("%s cannot be simulated, because its driver has no emulator", d.name)
		} else if d.Feed == nil {
			s.terminals[d.name], err = port.ServePTY(emulator.Serve)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// World says in a line how a device's emulated world stands.
func (s *Simulation) World(device string) string {
	if attached := s.Attached[device]; attached != nil {
		return attached.World()
	}
	return s.Emulators[device].World()
}

// Path is the serial port behind which a device's emulator sits.
func (s *Simulation) Path(device string) string { return s.terminals[device].Path() }

// Options are those of a robot that runs on the simulation. Its memory is not
// kept, because the emulated world starts afresh too.
func (s *Simulation) Options() Options {
	return Options{Simulated: true, Hardware: s.Board.NewProcess(), subscribe: s.subscribe, Dial: func(device string, address port.Address) (*port.Port, error) {
		address.Path = s.Path(device)
		return port.Open(address)
	}}
}

// Close ends the emulators.
func (s *Simulation) Close() {
	for _, terminal := range s.terminals {
		if terminal != nil {
			_ = terminal.Close() // nothing is left to send
		}
	}
}
