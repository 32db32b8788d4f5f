// Package guard keeps a robot to one controller, lets any shell stop it, and stops it
// from the sentinel if its runtime is lost.
package guard

import (
	"encoding/json"
	"errors"
	"syscall"

	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/claim"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/ending"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/trace"
)

// Options are robot.GuardOptions.
type Options struct {
	Simulated, ReadOnly bool
	StateDir            string
	SentinelArgs        []string
	Stop                func(ending.Cause) *trace.Stop
	Stderr              func(device, line string)
}

// stop takes no answer for an unconfirmed stop, since the program may still be driving the devices.
func (o Options) stop() trace.Stop {
	if o.Stop != nil {
		if stopped := o.Stop(stopCommand); stopped != nil {
			return *stopped
		}
	}
	return trace.Stop{Devices: []trace.DeviceStop{unanswered("it did not say how its stop went; its GuardOptions.Stop must return the record")}}
}

// A Guard makes this process a robot's only controller, lets any shell stop it,
// and starts a sentinel that stops the robot if this process cannot.
type Guard struct {
	claims   *claims
	sentinel *sentinel.Sentinel // nil where there is none
	stderr   func(device, line string)
}

// heldPort begins the name of each port that the sentinel holds. All else that
// it holds is a claim, or a heldStderr.
const heldPort = "port "

// wrongPort is a second name for one that has answered as another device.
const wrongPort = heldPort + "of another device: "

// heldStderr begins the name of the standard error of a device's program.
const heldStderr = "stderr "

// New claims a robot and starts its sentinel. It opens no device.
func New(file *robotfile.File, options Options) (*Guard, error) {
	// A guard that fails waits for its answers, and its caller cannot give one until it has returned.
	var err error
	settled := make(chan struct{})
	g := &Guard{stderr: options.Stderr, claims: newClaims(func() claim.Answer {
		if <-settled; err != nil {
			return claim.Answer{Simulated: options.Simulated}
		}
		return claim.Answer{Simulated: options.Simulated, Partial: options.ReadOnly, Stop: options.stop()}
	})}
	g.claims.share = g.share
	err = g.startSentinel(file, options)
	if err == nil && !options.Simulated {
		err = g.claims.hardware(file, options.StateDir)
	}
	if err == nil {
		err = g.claims.file(file.Path)
	}
	if close(settled); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Guard) startSentinel(file *robotfile.File, options Options) (err error) {
	access, err := accessForSentinel(file, options)
	if err != nil {
		return err
	}
	encoded, _ := json.Marshal(plan{file.Path, file.Name, options.StateDir, file.Sources, access, options.Simulated, options.ReadOnly}) // strings and bytes always encode
	g.sentinel, err = sentinel.Start(sentinel.Config{Args: options.SentinelArgs, Plan: encoded, Heartbeat: file.SentinelHeartbeat})
	if options.Simulated && errors.Is(err, syscall.ENOEXEC) {
		return nil // under qemu-user a program cannot start itself, and nothing here can move
	}
	return err
}

// share ignores a sentinel that is lost, so that a stop can still open a port.
// The heartbeat reports the loss, before anything is live.
func (g *Guard) share(name string, descriptor syscall.Conn) {
	if g.sentinel != nil {
		_ = g.sentinel.Hold(name, descriptor)
	}
}

// Dial is a Dial that claims each port, and has the sentinel keep it open.
func (g *Guard) Dial(device string, address port.Address) (*port.Port, error) {
	// A port is dialled again only when it has gone. While anyone holds the
	// old one, the device would come back under another name.
	g.share(heldPort+device, nil)
	if address.Command != nil && g.stderr != nil {
		logged := *address.Command
		logged.Log, address.Command = func(line string) { g.stderr(device, line) }, &logged
	}
	opened, err := g.claims.dial(device, address)
	if err == nil {
		if stderr := opened.Stderr(); stderr != nil {
			g.share(heldStderr+device, stderr)
		}
		g.share(heldPort+device, opened.File())
	}
	return opened, err
}

// WrongDevice is for Options. It keeps the sentinel, too, from writing to that port.
func (g *Guard) WrongDevice(device string, open *port.Port) {
	if open == nil {
		g.share(wrongPort+device, nil)
	} else {
		g.share(wrongPort+device, open.File())
	}
}

// Sentinel returns the sentinel, for each run's Begin, Beat and Rest.
func (g *Guard) Sentinel() *sentinel.Sentinel { return g.sentinel }

// Close dismisses the sentinel and gives up the claims. The robot must have stopped.
func (g *Guard) Close() {
	g.sentinel.Dismiss()
	g.claims.close()
}
