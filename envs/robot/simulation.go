package robot

import (
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/sim"
)

// A Simulation puts an emulator behind each of a file's ports, on a
// pseudo-terminal, and behind each feed and pin, so that the real drivers run.
type Simulation sim.Simulation

// Simulate starts the emulators of a file.
func Simulate(file *File) (*Simulation, error) {
	started, err := sim.Start(file.compiled())
	return (*Simulation)(started), err
}

// World says in a line how a device's emulated world stands.
func (s *Simulation) World(device string) string {
	if attached := s.Attached[device]; attached != nil {
		return attached.World()
	}
	return s.Emulators[device].World()
}

// Notes tell a person what else is not real.
func (s *Simulation) Notes() []string { return (*sim.Simulation)(s).Notes() }

// Path is the serial port behind which a device's emulator sits.
func (s *Simulation) Path(device string) string { return (*sim.Simulation)(s).Path(device) }

// ListenLive has these mqtt devices listen to their real brokers, in place of their emulators. The
// emulated objects then lie where they see the real ones. It must come before the robot is opened.
func (s *Simulation) ListenLive(devices ...string) error {
	return (*sim.Simulation)(s).ListenLive(devices)
}

// Options are those of a robot that runs on the simulation. Its memory is not
// kept, because the emulated world starts afresh too.
func (s *Simulation) Options() Options {
	running := (*sim.Simulation)(s)
	return Options{Simulated: true, Hardware: s.Board.NewProcess(), Dial: running.Dial, OpenSocket: running.OpenSocket, subscribe: running.Subscribe, reported: running.Mirror, emulated: running.Wire}
}

// Close ends the emulators.
func (s *Simulation) Close() { (*sim.Simulation)(s).Close() }

// Emulators returns a new emulator for each device that has one, by the
// device's name, set up as the file's `sim` section says.
func (f *File) Emulators() map[string]driver.Emulator { return f.contents.Emulators() }

// EmulatedBoard returns a new board with an emulator attached for each device
// that is wired to it, and those emulators by their devices' names.
func (f *File) EmulatedBoard() (*boardsim.Board, map[string]driver.Attachment) {
	return f.contents.EmulatedBoard()
}

// Variation returns the file with another emulated world. The seeds take turns
// at the file's own world and its `variations`, and each moves where the
// emulators start. Seed 0 is the file as it is written.
func (f *File) Variation(seed uint64) (*File, error) { return fileOf(f.compiled().Variation(seed)) }
