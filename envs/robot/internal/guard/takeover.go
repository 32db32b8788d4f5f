package guard

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/claim"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// A plan is what the sentinel is handed: the robot file, and the files that it
// names, as the runtime read them.
type plan struct {
	Path            string
	Robot, StateDir string // lead to its permission for automatic mode
	Sources         robotfile.Sources
	Access          map[string]broker.Access // by device
	Simulated       bool                     // the emulators die with the runtime, so only the trace is left to end
	ReadOnly        bool                     // nothing was made live, so the same goes
}

// RunSentinel is the whole life of a sentinel.
func RunSentinel(watch func(trace.Record), more []driver.Driver) error {
	watchdog, err := sentinel.Attach()
	if err != nil {
		return err
	}
	var given plan
	if err := json.Unmarshal(watchdog.Plan, &given); err != nil {
		return err
	}
	file := &robotfile.File{}
	if !given.Simulated && !given.ReadOnly {
		if file, err = robotfile.LoadDevices(given.Path, given.Sources.Read, more); err != nil {
			return err
		}
		file.Access = given.Access
	}
	loss := watchdog.Watch()
	if loss == nil {
		return nil
	}
	withdraw := func() {}
	if len(file.Devices) > 0 && given.StateDir != "" {
		withdraw = func() { _ = supervise.NewPermission(given.StateDir, given.Robot).Withdraw() } // nothing more can be done
	}
	stopped, last, release := takeOver(file, loss, given.Simulated, withdraw)
	defer release() // last: closing a port that has hung can take half a minute
	if !stopped.Confirmed {
		withdraw()
	}
	err = loss.Report(stopped, watch)
	if again := <-last; again != nil {
		watch(again)
	}
	return err
}

// takeOver stops the devices, through the ports that the runtime had opened. It keeps their claims
// until release, so that no new run starts on top of the stop or of its record. If the stop fails while
// the runtime may still have the pins, it is repeated once that has exited. last delivers that repeat, or nil.
func takeOver(file *robotfile.File, loss *sentinel.Loss, simulated bool, asked func()) (first *trace.Stop, last <-chan *trace.Stop, release func()) {
	var targets []stop.Target
	var mu sync.Mutex
	var latest stop.Report
	var ended time.Time
	stopAll := func(since time.Time) (_ *trace.Stop, sent bool) { // it joins a stop that has gone on until then
		mu.Lock()
		defer mu.Unlock()
		if sent = ended.Before(since); sent {
			latest, ended = stop.All(loss.Cause, targets), time.Now()
		}
		return trace.StopOf(latest), sent
	}
	stopNow := func() *trace.Stop { stopped, _ := stopAll(time.Now().Add(-stop.AttemptDeadline)); return stopped }
	held := newClaims(func() claim.Answer {
		defer asked()
		return claim.Answer{Simulated: simulated, Stop: *stopNow()}
	})
	devices := device.NewSet(file, device.Options{Dial: func(name string, address port.Address) (*port.Port, error) {
		if address.Command != nil {
			return nil, errors.New("its program was not running, and the sentinel starts none; run `s1edge stop FILE`")
		}
		return held.dial(name, address)
	}})
	for _, c := range devices.Connections {
		c.Adopt(loss.Held[heldPort+c.Name], loss.Held[wrongPort+c.Name] != nil)
	}
	targets = devices.Targets()
	var unused []*port.Port
	for name, descriptor := range loss.Held {
		switch {
		case descriptor == nil:
		case strings.HasPrefix(name, heldStderr):
			go io.Copy(io.Discard, descriptor) //nolint:errcheck // it only keeps the program from blocking
		case !strings.HasPrefix(name, heldPort):
			held.inherit(name, descriptor)
		case len(file.Devices) == 0: // it was only being read, but a program still has to be ended
			unused = append(unused, port.Adopt(name, descriptor))
		}
	}
	first, repeat := stopNow(), make(chan *trace.Stop, 1)
	go func() {
		defer close(repeat)
		if !first.Confirmed && loss.Exited != nil {
			if again, sent := stopAll((<-loss.Exited).Add(stop.AttemptDeadline)); sent {
				repeat <- again
			}
		}
	}()
	return first, repeat, func() {
		held.close()
		devices.Close()
		for _, open := range unused {
			_ = open.Close()
		}
	}
}
