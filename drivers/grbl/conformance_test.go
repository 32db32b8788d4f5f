package grbl_test

import (
	"testing"

	"s1edge/drivers/drivertest"
	"s1edge/drivers/grbl"
	"s1edge/drivers/grbl/grblsim"
)

// A machine that has just woken does nothing but home, so moves and the spindle are left to stop_test.go.
func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: grbl.Driver(), Operation: "home",
		File:   "device: {port: /dev/ttyUSB0, feed: 500, envelope: {x: [-200, -1]}}\nsim: {start: {x: -150}}",
		AtWork: func(b *drivertest.Bench) bool { return b.Emulator.(*grblsim.Machine).Moving() },
	})
}
