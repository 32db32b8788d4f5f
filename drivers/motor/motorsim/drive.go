package motorsim

import (
	"fmt"
	"math"

	"s1edge/boards/boardsim"
)

// A Chassis describes a differential drive.
type Chassis struct {
	Left, Right Pins
	CMPerSecond float64 // at full duty
	TrackCM     float64 // from wheel to wheel
}

// A Drive is an emulated differential drive, whose wheels never slip.
type Drive struct {
	chassis     Chassis
	left, right *Motor
}

// NewDrive wires one up, and provides DEVICE.forward_cm and DEVICE.heading_deg.
func NewDrive(board *boardsim.Board, device string, chassis Chassis) *Drive {
	d := &Drive{chassis: chassis, left: wire(board, chassis.Left), right: wire(board, chassis.Right)}
	board.Provide(device+".forward_cm", d.ForwardCM)
	board.Provide(device+".heading_deg", d.HeadingDeg)
	return d
}

// Power is what the bridge gives each motor, from -1 to 1.
func (d *Drive) Power() (left, right float64) { return d.left.Power(), d.right.Power() }

// Powered reports whether the bridge drives either motor, be it jammed or not.
func (d *Drive) Powered() bool { return d.left.Powered() || d.right.Powered() }

// Jam holds each wheel still, or frees it. No pin shows that.
func (d *Drive) Jam(left, right bool) {
	d.left.Jam(left)
	d.right.Jam(right)
}

// ForwardCM is how far it has gone along its own path, less what it has backed.
func (d *Drive) ForwardCM() float64 {
	return (d.left.seconds() + d.right.seconds()) / 2 * d.chassis.CMPerSecond
}

// HeadingDeg is how far it has turned to the left. It does not wrap around.
func (d *Drive) HeadingDeg() float64 {
	return (d.right.seconds() - d.left.seconds()) * d.chassis.CMPerSecond / d.chassis.TrackCM * 180 / math.Pi
}

// World implements driver.Attachment.
func (d *Drive) World() string {
	return fmt.Sprintf("%s, %.0f cm forward, heading %d°", state(d.Powered()), d.ForwardCM(), int(math.Round(d.HeadingDeg())))
}
