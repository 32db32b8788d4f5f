package robot

import (
	"fmt"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
)

// A Simulation puts an emulator behind each of a file's ports, on a
// pseudo-terminal, and behind each feed, so that the real drivers run.
type Simulation struct {
	Emulators map[string]driver.Emulator // by device
	terminals map[string]*port.PTY
}

// Simulate starts the emulators of a file.
func Simulate(file *File) (*Simulation, error) {
	s := &Simulation{Emulators: file.Emulators(), terminals: map[string]*port.PTY{}}
	for _, d := range file.devices {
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

// Path is the serial port behind which a device's emulator sits.
func (s *Simulation) Path(device string) string { return s.terminals[device].Path() }

// Options are those of a robot that runs on the simulation. Its memory is not
// kept, because the emulated world starts afresh too.
func (s *Simulation) Options() Options {
	return Options{Simulated: true, subscribe: s.subscribe, Dial: func(device string, address port.Address) (*port.Port, error) {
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
