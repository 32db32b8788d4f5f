// Package sim puts emulators where a robot's devices would be.
package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"sync"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/robotfile"
)

// A Simulation is the running emulators of one file.
type Simulation struct {
	Emulators map[string]driver.Emulator // by device
	Board     *boardsim.Board
	Attached  map[string]driver.Attachment // to Board, by device
	terminals map[string]*port.PTY
	standIns  map[string]policy.Script
	file      *robotfile.File
	live      []string // the devices that listen to their real brokers
}

// Start starts the emulators of a file.
func Start(file *robotfile.File) (*Simulation, error) {
	s := &Simulation{Emulators: file.Emulators(), terminals: map[string]*port.PTY{}, standIns: map[string]policy.Script{}, file: file}
	s.Board, s.Attached = file.EmulatedBoard()
	for _, d := range file.Devices {
		if d.Follow != nil {
			s.standIns[d.Name] = d.Follow.StandIn(d.Sim)
		}
		if s.Attached[d.Name] != nil {
			continue
		}
		var err error
		if emulator := s.Emulators[d.Name]; emulator == nil {
			err = fmt.Errorf("%s cannot be simulated, because its driver has no emulator", d.Name)
		} else if d.Port != nil {
			s.terminals[d.Name], err = port.ServePTY(emulator.Serve)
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

// Dial opens the emulator's port in place of the device's.
func (s *Simulation) Dial(device string, address port.Address) (*port.Port, error) {
	address.Path = s.Path(device)
	return port.Open(address)
}

// Wire returns a new connection to a device's emulator.
func (s *Simulation) Wire(device string) net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_ = s.Emulators[device].Serve(far) // it ends when the driver hangs up
	}()
	return near
}

// OpenSocket connects a device's stand-in for a policy. If it has none, a real one may connect.
func (s *Simulation) OpenSocket(device string, socket *policy.Socket) error {
	if s.standIns[device] == nil {
		return socket.Listen()
	}
	near, far := net.Pipe()
	go s.standIns[device].Play(far) // it ends when the socket is closed
	socket.Admit(near)
	return nil
}

// Notes name the devices whose policy is a stand-in.
func (s *Simulation) Notes() (notes []string) {
	for _, d := range s.file.Devices {
		if s.standIns[d.Name] != nil {
			notes = append(notes, fmt.Sprintf("%s follows a scripted stand-in, not a learned policy; remove sim.%[1]s.policy to connect your own", d.Name))
		}
	}
	return notes
}

// Close ends the emulators.
func (s *Simulation) Close() {
	for _, terminal := range s.terminals {
		if terminal != nil {
			_ = terminal.Close() // nothing is left to send
		}
	}
}

// ListenLive has devices listen to their real brokers.
func (s *Simulation) ListenLive(devices []string) error {
	var able []string
	for _, d := range s.file.Devices {
		if d.Feed != nil {
			able = append(able, d.Name)
		}
	}
	for _, name := range devices {
		if !slices.Contains(able, name) {
			return fmt.Errorf("%q is no device that listens to a broker, and only those can be live in a simulation; %s", name, conf.Suggest(name, able))
		}
	}
	s.live = devices
	return nil
}

// Mirror puts the emulated objects where a live device sees the real ones.
func (s *Simulation) Mirror(name string, samples []driver.Sample) {
	for _, sample := range samples {
		if sample.Value.Kind != driver.KindObjects || !slices.Contains(s.live, name) {
			continue
		}
		for _, emulator := range s.Emulators {
			if table, is := emulator.(driver.Table); is {
				table.Locate(sample.Value.Objects)
			}
		}
	}
}

// Subscribe feeds a device from its emulator, with no broker between them, unless it is live.
func (s *Simulation) Subscribe(ctx context.Context, d *robotfile.Device, hear func(driver.Message), changed func(error)) (leave func(), err error) {
	if slices.Contains(s.live, d.Name) {
		return device.AtBroker(s.file)(ctx, d, hear, changed)
	}
	near, far := net.Pipe()
	var ends sync.WaitGroup
	ends.Go(func() { _ = s.Emulators[d.Name].Serve(far) }) // it ends when the pipe is closed
	ends.Go(func() {
		for messages := json.NewDecoder(near); ; {
			var message driver.Message
			if messages.Decode(&message) != nil {
				return
			}
			hear(message)
		}
	})
	return func() {
		near.Close()
		ends.Wait()
	}, nil
}
