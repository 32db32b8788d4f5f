package robot

import (
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/guard"
	"s1edge/runtime/broker"
	"s1edge/runtime/ending"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/trace"
)

// A Guard makes this process a robot's only controller, lets any shell stop it, and starts a
// sentinel that stops the robot if this process cannot. Its Dial and WrongDevice go into the
// robot's Options, and its Sentinel's Beat into the loop's Heartbeat. Package app does all that.
type Guard struct{ guard *guard.Guard }

// GuardOptions say how a robot is guarded.
type GuardOptions struct {
	Simulated bool
	ReadOnly  bool // nothing will be set moving, so the sentinel is to send nothing
	StateDir  string
	// SentinelArgs are the arguments that make this program call RunSentinel.
	SentinelArgs []string
	// Stop is called for `s1edge stop`. It returns when the devices have answered.
	// If it is nil, or returns nil, that stop is unconfirmed.
	Stop func(ending.Cause) *trace.Stop
	// Stderr, if set, is told what a device's program prints on its standard error. It must not block.
	Stderr func(device, line string)
}

// NewGuard claims a robot and starts its sentinel. It opens no device.
func NewGuard(file *File, options GuardOptions) (*Guard, error) {
	g, err := guard.New(file.compiled(), guard.Options(options))
	if err != nil {
		return nil, err
	}
	return &Guard{g}, nil
}

// Sentinel returns the sentinel, for each run's Begin, Beat and Rest.
func (g *Guard) Sentinel() *sentinel.Sentinel { return g.guard.Sentinel() }

// Dial is a Dial that claims each port, and has the sentinel keep it open.
func (g *Guard) Dial(device string, address port.Address) (*port.Port, error) {
	return g.guard.Dial(device, address)
}

// WrongDevice is for Options. It keeps the sentinel, too, from writing to that port.
func (g *Guard) WrongDevice(device string, open *port.Port) { g.guard.WrongDevice(device, open) }

// Close dismisses the sentinel and gives up the claims. The robot must have stopped.
func (g *Guard) Close() { g.guard.Close() }

// RunSentinel is the whole life of a sentinel. It returns nil when it is
// dismissed. If the runtime is lost, it stops the devices, ends the trace, and
// shows both records to watch. more is the drivers that were given to Load.
func RunSentinel(watch func(trace.Record), more ...driver.Driver) error {
	return guard.RunSentinel(watch, more)
}

// Stop stops the robot of a file from outside, whether or not a runtime is
// alive. Runtimes that were started on that file are asked first, without
// reading it. Its other devices are then stopped through whoever controls their
// ports, or else directly. It fails only if it can find nothing to stop.
func Stop(path string, more ...driver.Driver) (*trace.Stop, error) {
	return guard.Stop(path, nil, more)
}

// StopVia is Stop for a robot whose broker is not as its file says. over is given the file's, and returns the one to use.
func StopVia(path string, over func(broker.Config) broker.Config, more ...driver.Driver) (*trace.Stop, error) {
	return guard.Stop(path, over, more)
}
