// Package driver is the contract between a family of devices and the runtime.
// A driver describes what a device can do and does it. It knows nothing of
// models, gates or tasks.
package driver

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/policy"
	"s1edge/drivers/port"
)

// A Driver serves the devices whose `driver:` key is its Name.
type Driver struct {
	Name string
	// Configure reads one device's section of a robot file, and notes its
	// mistakes there. It touches no hardware.
	Configure func(section conf.Node) Spec
}

// A Spec is one configured device, not yet opened.
type Spec struct {
	Port       *port.Address // nil if it has no serial port
	Feed       *Feed         // nil if it listens to no topic
	Follow     *Follow       // nil if it follows no policy
	Wiring     Wiring        // what it uses of the board
	Start      *Start        // nil if it can tell where it is
	Places     *Places       // nil if it cannot be taught any
	Operations []Operation
	Readings   []Reading
	Stop       string // what a stop does to it, in a sentence
	// NoSafeState is set if a stop leaves it as it is, on or off. Nothing could then end a `keeps` time.
	NoSafeState bool
	// Braking is how much longer than one attempt its stop may take to be confirmed.
	Braking  time.Duration
	Geometry *Geometry // nil unless it knows where its tool is
	// Plan, if set, returns a Planner that starts from the device's readings. An action is offered only if that
	// accepts all of its operations on the device. It is called for each combination of values, and does no I/O.
	Plan func(read func(reading string) (Value, error)) (Planner, error)
	// New builds the device. It sends nothing, cannot fail, and must not block.
	New func(Host) Device
	// Emulate reads the device's section of `sim:`, which may be absent.
	Emulate func(section conf.Node) Emulator
	// Attach is Emulate for a device with Wiring. It wires the emulator to a
	// board, and names any quantity that it provides DEVICE.something.
	Attach func(section conf.Node, board *boardsim.Board, device string) Attachment
}

// A Start is for a device that cannot tell where it is, so that a person must say.
type Start struct {
	Poses []string // what they may say; one at least
	// Emulated reads from the device's section of `sim:` where its emulator starts.
	Emulated func(section conf.Node) string
}

// A Follow is for a device that takes goals from a policy in another process.
type Follow struct {
	Socket string // its path
	// StandIn reads from the device's section of `sim:` what plays the policy there. With nil, a real one does.
	StandIn func(section conf.Node) policy.Script
}

// Host is what the runtime lends to a device. Report, Fault and Remark never block.
type Host struct {
	Port   *port.Port              // open, if the Spec has one; the runtime closes it
	Header *boards.Header          // the way to the Spec's Wiring; the runtime closes it
	Report func(samples ...Sample) // publishes readings that were measured just now
	Fault  func(error)             // reports a fault, which stops the robot
	// Remark is for Do, before it returns. It adds to the action's result, however that ends.
	Remark func(text string)
	// Policy is set if the Spec has a Follow. The runtime opens and closes it.
	Policy *policy.Socket
	// Pace is how fast its operations that are Paced are to move.
	Pace Pace
	// Now returns the time of day, and whether the clock has been set.
	Now func() (time.Time, bool)
	// Rest lets its Watch spare the processor between runs.
	Rest *Rest
	// StartPose is for the Enable of a device with a Start. It returns the pose
	// that a person has just said it is at, once only. Its error reads on from
	// "put it at a pose, and".
	StartPose func() (string, error)
	// Subscribe is for the Connect of a device with a Feed, and has a deadline of
	// its own. receive then gets the messages, one at a time, until the runtime drops
	// the device. It must not block. What is sent while the broker is away is lost.
	Subscribe func(ctx context.Context, receive func(Message)) error
	// Link is Subscribe for a device whose Feed has a Stop. It does not wait for the broker, so that
	// Stop can call it too. changed is told why the link is down, or nil once it is up.
	Link func(receive func(Message), changed func(lost error)) (Link, error)
	// Emulated is set in a simulation, for a device that makes its own connections. Each
	// call returns a new wire with the device's Emulator at its far end.
	Emulated func() net.Conn
}

// A Device is an open piece of hardware. Its errors say what happened, the
// likely cause and what to do; the runtime puts the device's name in front.
//
// A stop cancels the context of Enable and Do before it calls Stop. Once that
// context is done they must write nothing more, and must return promptly, with
// an error that wraps the context's: any other error is a fault, and so is
// taking more than 500 ms.
type Device interface {
	// Connect checks that the hardware is what the file says, and reports its
	// first readings. It actuates nothing.
	Connect(ctx context.Context) error
	// Watch keeps the readings fresh until ctx is done. It follows Connect, on
	// a goroutine of its own, and returns early only if the device is lost.
	Watch(ctx context.Context) error
	// Refresh reports every reading that can be polled, measured after this call began.
	Refresh(ctx context.Context) error
	// Enable makes the device live without moving it. Every run starts with it.
	Enable(ctx context.Context) error
	// Do carries out one operation, whose arguments have been checked. It
	// returns nil only on measured success, and always has a deadline of its own.
	Do(ctx context.Context, operation string, args Args) error
	// Stop brings the device to its safe state without causing motion, and
	// returns nil once that is confirmed. It may come at any time and from a
	// fresh process, even without Connect, and does not wait for Do. It also ends
	// a step at its `until` or `lasts`, so Do may follow it with no new Enable.
	Stop(ctx context.Context) error
}

// An Emulator stands in for a device at the far end of its wire.
type Emulator interface {
	// Serve speaks the device's protocol until the wire fails or is closed.
	// The emulated world outlives the call, as a device outlives an unplug.
	Serve(wire io.ReadWriter) error
	// World says in a line how the emulated world stands.
	World() string
}

// A WrongDeviceError from Connect says that what answered is not the device that Stop was written for.
// The runtime then sends it no stop, and reports the stop as unconfirmed.
type WrongDeviceError struct{ Err error }

func (e WrongDeviceError) Error() string { return e.Err.Error() }
func (e WrongDeviceError) Unwrap() error { return e.Err }

// ErrRestarted in a fault says that the device has restarted. It is then sent a stop again,
// as it is after its first fault.
var ErrRestarted = errors.New("has restarted")
