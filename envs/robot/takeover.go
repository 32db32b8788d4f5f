package robot

import (
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/claim"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// A plan is what the sentinel is handed: the robot file, and the files that it
// names, as the runtime read them.
type plan struct {
	Path      string
	Sources   map[string][]byte
	Simulated bool // the emulators die with the runtime, so only the trace is left to end
	ReadOnly  bool // nothing was made live, so the same goes
}

func (p plan) read(path string) ([]byte, error) {
	if data, found := p.Sources[path]; found {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// KeepWatch is the whole life of a sentinel. It returns nil when it is
// dismissed. If the runtime is lost, it stops the devices, ends the trace, and
// shows both records to watch. more is the drivers that were given to Load.
func KeepWatch(watch func(trace.Record), more ...driver.Driver) error {
	post, err := sentinel.Attach()
	if err != nil {
		return err
	}
	var orders plan
	if err := json.Unmarshal(post.Plan, &orders); err != nil {
		return err
	}
	file := &File{}
	if !orders.Simulated && !orders.ReadOnly {
		if file, err = loadDevices(orders.Path, orders.read, more); err != nil {
			return err
		}
	}
	loss := post.Watch()
	if loss == nil {
		return nil
	}
	stopped, letGo := takeOver(file, loss, orders.Simulated)
	defer letGo() // last: closing a port that has hung can take half a minute
	return loss.Report(stopped, watch)
}

// takeOver stops the devices, through the ports that the runtime had opened. It keeps their claims
// until letGo, so that no new run starts on top of the stop or of its record.
func takeOver(file *File, loss *sentinel.Loss, simulated bool) (stopped *trace.Stop, letGo func()) {
	var targets []stop.Target
	stopAll := sync.OnceValue(func() trace.Stop { return *trace.StopOf(stop.All(loss.Cause, targets)) })
	held := newClaims(func() claim.Answer { return claim.Answer{Simulated: simulated, Stop: stopAll()} })
	r := New(file, Options{Dial: held.dial})
	for _, l := range r.links {
		if open := loss.Held[heldPort+l.name]; open != nil {
			l.port = port.Adopt(l.Port.Path, open)
		}
		if loss.Held[wrongPort+l.name] != nil {
			l.wrong = errors.New("its port has answered as another device")
		}
		targets = append(targets, l.target())
	}
	for name, descriptor := range loss.Held {
		if descriptor != nil && !strings.HasPrefix(name, heldPort) {
			held.inherit(name, descriptor)
		}
	}
	return new(stopAll()), func() {
		held.close()
		r.Close()
	}
}
