package robot

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/claim"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// Stop stops the robot of a file from outside, whether or not a runtime is
// alive. Runtimes that were started on that file are asked first, without
// reading it. Its other devices are then stopped through whoever controls their
// ports, or else directly. It fails only if it can find nothing to stop.
func Stop(path string, more ...driver.Driver) (*trace.Stop, error) {
	answers := askRuntimes(absolute(path)) // before anything that needs the disk
	if len(answers) == 0 {
		answers = askRuntimes(resolved(path))
	}
	record := &trace.Stop{Cause: stopCommand.Reason, Detail: stopCommand.Detail}
	simulated := false
	for _, answer := range answers {
		simulated = simulated || answer.Simulated
		for _, device := range answer.Stop.Devices {
			if answer.Simulated {
				device.Device += " (simulated)"
			}
			if !answer.Simulated || device.Outcome != trace.NotOpened {
				record.Devices = append(record.Devices, device)
			}
		}
	}

	file, mistakes := loadDevices(path, conf.ReadFile, more)
	if len(file.devices) == 0 && len(answers) == 0 {
		return nil, mistakes
	}
	var rest []*device
	for _, d := range file.devices {
		_, present := d.identity()
		at := slices.IndexFunc(record.Devices, func(answered trace.DeviceStop) bool { return answered.Device == d.name })
		switch {
		case at >= 0 && record.Devices[at].Outcome == trace.NotOpened:
			record.Devices, rest = slices.Delete(record.Devices, at, at+1), append(rest, d)
		case at >= 0: // its runtime has spoken for it
		case len(answers) > 0 && !d.sound: // the file was broken after that runtime read it
		case simulated && !present: // there is only the simulation
		default:
			rest = append(rest, d)
		}
	}
	outcomes := make([]trace.DeviceStop, len(rest))
	var stops sync.WaitGroup
	for i, d := range rest {
		stops.Go(func() { outcomes[i] = stopDevice(d, mistakes) })
	}
	stops.Wait()
	record.Devices = append(record.Devices, outcomes...)
	record.Confirmed = !slices.ContainsFunc(record.Devices, inDoubt)
	return record, nil
}

func inDoubt(device trace.DeviceStop) bool { return device.Outcome != trace.Confirmed }

var stopCommand = ending.Because(ending.Operator, "`s1edge stop` was run")

// askRuntimes stops every runtime of a file at once, and returns their answers.
func askRuntimes(path string) []claim.Answer {
	var mu sync.Mutex
	var answers []claim.Answer
	var asking sync.WaitGroup
	for slot := range fileSlots {
		if holder, found := claim.Find(fileKey(path, slot)); found {
			asking.Go(func() {
				if answer, answered := ask(holder, fileKey(path, slot)); answered {
					mu.Lock()
					defer mu.Unlock()
					answers = append(answers, answer)
				}
			})
		}
	}
	asking.Wait()
	return answers
}

// ask tries a second time, since a runtime that dies leaves its claims to its sentinel.
func ask(holder *claim.Holder, key string) (claim.Answer, bool) {
	answer, err := holder.Stop()
	if err != nil {
		if heir, found := claim.Find(key); found {
			answer, err = heir.Stop()
		}
	}
	return answer, err == nil
}

func (d *device) identity() (string, bool) {
	if d.Port == nil {
		return "", false
	}
	return port.Identity(d.Port.Path)
}

func stopDevice(d *device, mistakes error) trace.DeviceStop {
	key, present := d.identity()
	if holder, found := claim.Find(key); present && found {
		// Its controller was started on another file, where it may have another
		// name. So all of that robot has to confirm.
		began := time.Now()
		if answer, answered := ask(holder, key); answered && len(answer.Stop.Devices) > 0 && !slices.ContainsFunc(answer.Stop.Devices, inDoubt) {
			return trace.DeviceStop{Device: d.name, Outcome: trace.Confirmed, Attempts: 1, LatencyMS: trace.Milliseconds(time.Since(began))}
		}
	}
	if !d.sound {
		return trace.DeviceStop{Device: d.name, Outcome: trace.Unconfirmed, Error: fmt.Sprintf("its part of the file has a mistake: %v", mistakes)}
	}
	var r *Robot
	stopIt := sync.OnceValue(func() trace.Stop { return *trace.StopOf(stop.All(stopCommand, r.Safety().Targets)) })
	held := newClaims(func() claim.Answer { return claim.Answer{Stop: stopIt()} })
	defer held.close()
	r = New(&File{devices: []*device{d}}, Options{Dial: func(device string, address port.Address) (*port.Port, error) {
		_ = held.port(device, address.Path) // a stop always counts, even against a holder that could not give it
		return port.Open(address)
	}})
	defer r.Close()
	r.links[0].takeOn(nil)
	return stopIt().Devices[0]
}
