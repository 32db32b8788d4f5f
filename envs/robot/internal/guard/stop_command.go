package guard

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/claim"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// Stop is `s1edge stop`. over, if set, changes the file's broker.
func Stop(path string, over func(broker.Config) broker.Config, more []driver.Driver) (*trace.Stop, error) {
	var live runtimes
	live.askAll(robotfile.Absolute(path)) // before anything that needs the disk
	if target := robotfile.Resolved(path); target != robotfile.Absolute(path) {
		live.askAll(target)
	}
	record := &trace.Stop{Cause: stopCommand.Reason, Detail: stopCommand.Detail}
	simulated, onHardware, whole := live.addTo(record)

	file, mistakes := robotfile.LoadDevices(path, conf.ReadFile, more)
	if over != nil {
		file.Broker = over(file.Broker)
	}
	if len(file.Devices) == 0 {
		if !simulated && !onHardware && len(live.silent) == 0 {
			return nil, mistakes
		}
		record.Devices = append(record.Devices, live.silent...) // nothing else leads to their devices
		if onHardware && !whole {
			record.Devices = append(record.Devices, trace.DeviceStop{Device: "the rest of the file", Outcome: trace.Unconfirmed, Error: fmt.Sprint(mistakes)})
		}
	}
	var rest []*robotfile.Device
	for _, d := range file.Devices {
		_, present := identity(d)
		at := slices.IndexFunc(record.Devices, func(answered trace.DeviceStop) bool { return answered.Device == d.Name })
		switch {
		case at >= 0 && record.Devices[at].Outcome == trace.NotOpened:
			record.Devices, rest = slices.Delete(record.Devices, at, at+1), append(rest, d)
		case at >= 0: // its runtime has spoken for it
		case whole && len(live.silent) == 0 && !d.Valid: // the file was broken after that runtime read it
		case simulated && len(live.silent) == 0 && !present && (d.Port != nil || len(d.Parts) > 0 || !d.Valid || len(d.Operations) == 0): // there is only the simulation
		default:
			rest = append(rest, d)
		}
	}
	outcomes := make([]trace.DeviceStop, len(rest))
	var stops sync.WaitGroup
	others := controllers{answers: map[int]func() (claim.Answer, error){}}
	for i, d := range rest {
		stops.Go(func() { outcomes[i] = stopDevice(file, d, mistakes, &others) })
	}
	stops.Wait()
	record.Devices = append(record.Devices, outcomes...)
	if len(file.Devices) > 0 && len(live.silent) > 0 && hasRuntime(path) { // it may yet drive what has just confirmed
		record.Devices = append(record.Devices, live.silent...)
	}
	record.Confirmed = !slices.ContainsFunc(record.Devices, inDoubt)
	return record, nil
}

// hasRuntime reports whether any runtime of a file is alive.
func hasRuntime(path string) bool {
	for slot := range fileSlots {
		if holder, found := claim.Find(fileKey(robotfile.Resolved(path), slot)); found {
			holder.Close()
			return true
		}
	}
	return false
}

func unanswered(why string) trace.DeviceStop {
	return trace.DeviceStop{Device: "the runtime", Outcome: trace.Unconfirmed, Attempts: 1, Error: why}
}

func inDoubt(device trace.DeviceStop) bool { return device.Outcome != trace.Confirmed }

var stopCommand = ending.Because(ending.Operator, "`s1edge stop` was run")

// runtimes is what came of asking those that were started on a file.
type runtimes struct {
	asked   []int // by pid, since one that was started through a link has two names
	answers []claim.Answer
	silent  []trace.DeviceStop // one for each that gave no answer
}

// addTo puts the answers in a record. whole is set if one was for all of a file's hardware.
func (r *runtimes) addTo(record *trace.Stop) (simulated, onHardware, whole bool) {
	for _, answer := range r.answers {
		simulated = simulated || answer.Simulated
		onHardware = onHardware || !answer.Simulated && len(answer.Stop.Devices) > 0
		whole = whole || !answer.Simulated && !answer.Partial && len(answer.Stop.Devices) > 0
		for _, device := range answer.Stop.Devices {
			if answer.Simulated {
				device.Device += " (simulated)"
			}
			// A runtime's sentinel may repeat its answer under the file's other name.
			if (!answer.Simulated || device.Outcome != trace.NotOpened) && !slices.Contains(record.Devices, device) {
				record.Devices = append(record.Devices, device)
			}
		}
	}
	return simulated, onHardware, whole
}

// askAll stops at once every runtime of a file that has not been asked yet.
func (r *runtimes) askAll(path string) {
	var mu sync.Mutex
	var asking sync.WaitGroup
	earlier := r.asked
	for slot := range fileSlots {
		holder, found := claim.Find(fileKey(path, slot))
		if !found {
			continue
		}
		if holder.PID > 0 && slices.Contains(earlier, holder.PID) {
			holder.Close()
			continue
		}
		r.asked = append(r.asked, holder.PID)
		asking.Go(func() {
			answer, err := ask(holder, fileKey(path, slot))
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				r.silent = append(r.silent, unanswered(err.Error()))
			} else {
				r.answers = append(r.answers, answer)
			}
		})
	}
	asking.Wait()
}

// ask tries a second time, since a runtime that dies leaves its claims to its sentinel.
func ask(holder *claim.Holder, key string) (claim.Answer, error) {
	answer, err := holder.Stop()
	if err != nil {
		if heir, found := claim.Find(key); found {
			answer, err = heir.Stop()
		}
	}
	return answer, err
}

// identity returns the keys of the device's claims, and whether this computer can have the device.
func identity(d *robotfile.Device) (keys []string, present bool) {
	if d.Port != nil {
		key, present := d.Port.Identity() // nobody holds an empty one
		return []string{key}, present
	}
	for _, part := range d.Parts {
		keys = append(keys, partKey(part))
	}
	return keys, len(keys) > 0 && len(boards.Detect().Pins) > 0
}

// controllers are runtimes of other files. Each is asked once, since a second stop would end its on_stop steps.
type controllers struct {
	mu      sync.Mutex
	answers map[int]func() (claim.Answer, error) // by pid
}

func (c *controllers) ask(holder *claim.Holder, key string) (claim.Answer, error) {
	c.mu.Lock()
	first, asked := c.answers[holder.PID]
	if asked = asked && holder.PID > 0; !asked {
		first = sync.OnceValues(func() (claim.Answer, error) { return ask(holder, key) })
		c.answers[holder.PID] = first
	}
	c.mu.Unlock()
	if !asked {
		return first()
	}
	const patience = 100 * time.Millisecond // after which this one joins that stop, or begins another robot's
	answered := make(chan claim.Answer, 1)
	go func() { answer, _ := first(); answered <- answer }()
	select {
	case answer := <-answered:
		if slices.Contains(answer.Keys, key) {
			holder.Close()
			return answer, nil
		}
	case <-time.After(patience):
	}
	return ask(holder, key)
}

// A verdict is what the controllers of one device have said of it.
type verdict struct {
	confirmed bool
	wrong     string // why its port must not be written to
	unlatched string // why it may be driven again after a stop
}

// askAbout asks whoever holds a device's claims. Each was started on another file, where the device
// may have another name. So all of that robot has to confirm, and each of the device's pins may have its own.
func (c *controllers) askAbout(keys []string) verdict {
	said := verdict{confirmed: len(keys) > 0}
	var asking sync.WaitGroup
	var mu sync.Mutex
	for _, key := range keys {
		asking.Go(func() {
			var devices []trace.DeviceStop
			if holder, found := claim.Find(key); found {
				answer, err := c.ask(holder, key)
				if devices = answer.Stop.Devices; err != nil {
					if still, found := claim.Find(key); found {
						still.Close()
						devices = []trace.DeviceStop{unanswered(err.Error())}
					}
				}
			}
			mu.Lock()
			defer mu.Unlock()
			said.confirmed = said.confirmed && len(devices) > 0 && !slices.ContainsFunc(devices, inDoubt)
			for _, answered := range devices {
				if answered == unanswered(answered.Error) {
					said.unlatched = "its controller has not stopped, and may drive it again: " + answered.Error
				} else if strings.HasPrefix(answered.Error, device.NoStopSent) {
					said.wrong = "its controller says of " + answered.Device + " that " + answered.Error
				}
			}
		})
	}
	asking.Wait()
	return said
}

func isHeld(key string) bool {
	holder, found := claim.Find(key)
	if found {
		holder.Close()
	}
	return found
}

func stopDevice(file *robotfile.File, d *robotfile.Device, mistakes error, others *controllers) trace.DeviceStop {
	keys, _ := identity(d)
	began := time.Now()
	if d.Valid && d.Port != nil && d.Port.IsNetwork() && !isHeld(keys[0]) { // its controller may have another name for the host
		resolved, _ := d.Port.Resolve() // the dial meets the same failure
		keys[0], _ = resolved.Identity()
	}
	said := others.askAbout(append(keys, topicKeys(file, d)...))
	if said.confirmed {
		return trace.DeviceStop{Device: d.Name, Outcome: trace.Confirmed, Attempts: 1, LatencyMS: trace.Milliseconds(time.Since(began))}
	} else if said.wrong != "" {
		return trace.DeviceStop{Device: d.Name, Outcome: trace.Unconfirmed, Attempts: 1, Error: said.wrong}
	}
	if !d.Valid {
		return trace.DeviceStop{Device: d.Name, Outcome: trace.Unconfirmed, Error: fmt.Sprintf("its part of the file has a mistake: %v", mistakes)}
	}
	var alone *device.Set
	stopIt := sync.OnceValue(func() trace.Stop { return *trace.StopOf(stop.All(stopCommand, alone.Targets())) })
	held := newClaims(func() claim.Answer { return claim.Answer{Stop: stopIt()} })
	defer held.close()
	alone = device.NewSet(&robotfile.File{Settings: file.Settings, Board: file.Board, Devices: []*robotfile.Device{d}}, device.Options{Dial: func(name string, address port.Address) (*port.Port, error) {
		_ = held.port(name, address) // a stop always counts, even against a holder that could not give it
		return port.Open(address)
	}})
	defer alone.Close()
	_, _ = held.parts(d), held.topic(file, d) // as with a port
	stopped := stopIt().Devices[0]
	if stopped.Outcome == trace.NotOpened { // it cannot act
		stopped.Outcome = trace.Confirmed
	} else if stopped.Outcome == trace.Confirmed && said.unlatched != "" {
		stopped.Outcome, stopped.Error = trace.Unconfirmed, said.unlatched
	}
	return stopped
}
