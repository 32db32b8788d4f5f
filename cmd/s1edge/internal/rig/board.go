package rig

import "s1edge/drivers/serial/serialsim"

// Board returns the emulator of a device that has the serial driver.
func (r *Robot) Board(device string) *serialsim.Board {
	r.desk.t.Helper()
	board, ok := r.Emulators[device].(*serialsim.Board)
	if !ok {
		r.desk.t.Fatalf("%s is not a serial board", device)
	}
	return board
}
