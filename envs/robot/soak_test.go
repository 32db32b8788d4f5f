package robot

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

var soakDays = flag.Int("days", 0, "how long the soak is; 0 crowds its mishaps into a few hours")

// Each trigger has a task of its own name, so that a start tells which fired.
const soakFile = `
tasks:
  boot: &tend
    goal: Tend the bed.
    done: bed.moisture > 50 and lamp.on == (clock.hour >= 7 and clock.hour < 21)
    rules: [{when: dry, do: water}, {when: lit, do: darken}, {do: light}]
  often: *tend
  timed: *tend
  thirsty: *tend
triggers:
  boot: {on_start: true, task: boot, retry: &retry {after: 1m, times: 2, midway: true}}
  often: {every: %dm, task: often, retry: *retry}
  timed: {cron: "7,37 * * * *", task: timed, retry: *retry}
  thirsty: {when: bed.moisture < 35, for: 3s, task: thirsty, retry: *retry}
`

// An oracle works out what may start from what was done to the robot and how its runs ended. It never reads a status.
type oracle struct {
	mu       sync.Mutex
	allowed  bool   // it is in automatic mode, or will resume it
	running  string // a task
	expected string // the trigger whose moment it is
	retryOf  string
	retryAt  time.Time
	retries  int
	excuses  map[ending.Reason]bool // the endings that a mishap explains
	counts   map[string]int
}

// A soak goes minute by minute. Each kind of thing has its own second, so no two are ever due together.
type soak struct {
	*site
	oracle
	minute, upSince int
	every, dries    int // in minutes
	personTakes     int
	later           map[int][]func() // by minute
	personDue       bool
	bootDue         bool
	latest          string // minute that the wall clock has shown
	midRun          func()
}

func (k *soak) judge(change func()) {
	k.oracle.mu.Lock()
	defer k.oracle.mu.Unlock()
	change()
}

func (k *soak) fail(format string, args ...any) {
	k.with(func() {
		k.Errorf("at %s: %s\nafter %q", time.Since(k.began), fmt.Sprintf(format, args...), k.log[max(0, len(k.log)-8):])
	})
}

func (k *soak) onStart(task string) {
	k.judge(func() {
		switch late := time.Since(k.retryAt); {
		case !k.allowed:
			k.fail("%s started after a stop", task)
		case task == k.retryOf && late >= 0 && late < time.Second:
			k.counts["retry"]++
		case task == k.expected:
			k.expected, k.retries = "", 0
			k.counts[task]++
		default:
			k.fail("%s started, and was not due", task)
		}
		k.running, k.retryOf = task, ""
	})
}

func (k *soak) onEnd(outcome loop.Outcome) {
	k.judge(func() {
		task, reason := k.running, outcome.End.Reason
		switch k.running = ""; {
		case reason.Status() == ending.Completed:
			return
		case !k.excuses[reason]:
			k.fail("%s ended for no reason: %+v", task, outcome.End)
		case (reason == ending.ModelTimeout || reason == ending.ModelError) && k.retries < 2:
			k.retryOf, k.retryAt, k.retries = task, time.Now().Add(time.Minute), k.retries+1
			return
		}
		k.allowed = false
		k.counts[string(reason)]++
	})
}

func (k *soak) at(second float64) {
	k.until(time.Duration(k.minute)*time.Minute + time.Duration(second*float64(time.Second)))
}

// moment has cause happen, and wants a trigger to fire once within a second if the robot is free, and otherwise not at all.
func (k *soak) moment(trigger string, cause func()) {
	_, set := k.now()
	k.judge(func() {
		if k.allowed && set && k.running == "" && k.retryOf == "" {
			k.expected = trigger
		} else {
			k.counts["skipped"]++
		}
	})
	cause()
	k.judge(func() {
		if k.expected != "" {
			k.fail("%s did not fire", trigger)
		}
		k.expected = ""
	})
}

func (k *soak) after(minutes int, do func()) {
	k.later[k.minute+minutes] = append(k.later[k.minute+minutes], do)
}

func (k *soak) stopped(how string) {
	k.judge(func() { k.allowed, k.retryOf = false, ""; k.counts[how]++ })
}

func (k *soak) excuse(reason ending.Reason) { k.judge(func() { k.excuses[reason] = true }) }

// outage lasts some minutes, and excuses one kind of ending.
func (k *soak) outage(minutes int, reason ending.Reason, set func(out bool)) {
	k.excuse(reason)
	set(true)
	k.after(minutes, func() { set(false) })
}

func (k *soak) modelOutage(asks int, hangs bool) {
	k.excuse(map[bool]ending.Reason{true: ending.ModelTimeout, false: ending.ModelError}[hangs])
	k.with(func() { k.failures, k.modelHangs = asks, hangs })
}

func (k *soak) brokerOutage(minutes int) {
	k.outage(minutes, ending.NoActionOffered, func(out bool) { k.setBroker(!out) })
}

func (k *soak) mishaps() []func() {
	stop := func() {
		k.excuse(ending.Operator)
		k.stopped("stop")
		k.give(supervise.Command{Command: supervise.Stop})
	}
	jump := func(by time.Duration) func() { return func() { k.with(func() { k.ahead += by }) } }
	zone := func(hours int) { k.with(func() { k.zone = time.FixedZone("", hours*3600) }) }
	return []func(){
		func() { zone(-1); k.after(2, func() { k.end(ending.Signal) }) }, // summer time ends, and it restarts in the hour that comes twice
		jump(-40 * time.Minute),
		func() { k.modelOutage(2, true) },
		func() { k.modelOutage(3, false) }, // once more than it retries
		func() { k.brokerOutage(1) },
		func() { k.brokerOutage(k.every + 1) },
		func() { k.outage(2, ending.TraceError, func(out bool) { k.with(func() { k.diskFull = out }) }) },
		func() { k.crash(); k.outage(3, "", func(out bool) { k.with(func() { k.clockUnset = out }) }) }, // a power cut
		func() { k.midRun = func() { k.excuse(ending.RuntimeLost); k.crash() } },
		func() { k.midRun = func() { stop(); k.end(ending.Signal) } },
		func() { k.stopped("gate"); k.gate.set(true); k.gate.set(false) },
		func() { zone(0) },
		jump(3 * time.Hour),
	}
}

func (k *soak) playMinute(mishap func()) {
	wall, _ := k.now()
	wall = wall.Add(time.Second) // the last minute ended a second early
	if shown := wall.Format("2006-01-02 15:04"); shown > k.latest {
		if k.latest = shown; wall.Minute()%30 == 7 && k.end != nil {
			k.moment("timed", func() { k.at(1) })
		}
	}
	k.at(9)
	if _, set := k.now(); k.end == nil {
		k.upSince, k.bootDue = k.minute, !set
		k.judge(func() { k.counts["restart"]++ })
		k.moment("boot", func() { k.at(10); k.serve(); k.at(11) })
	} else if (k.minute-k.upSince)%k.every == 0 {
		k.moment("often", func() { k.at(11) })
	}
	k.at(30)
	for _, do := range k.later[k.minute] {
		do()
	}
	delete(k.later, k.minute)
	if _, set := k.now(); set && k.bootDue {
		k.bootDue = false
		k.moment("boot", func() { k.at(31) })
	}
	if mishap != nil {
		k.judge(func() { clear(k.excuses) })
		mishap()
	}
	k.at(40)
	var soil float64
	var heard bool
	k.with(func() { soil, heard = k.soil, !k.brokerDown && k.end != nil })
	if k.minute%k.dries == 0 && soil > 50 {
		if k.setSoil(30); heard {
			k.moment("thirsty", func() { k.at(44) })
		}
		if k.midRun != nil && k.pump.isOn() {
			k.midRun()
			k.midRun = nil
		}
	}
	k.at(59)
	k.judge(func() {
		if k.retryOf != "" && time.Since(k.retryAt) > time.Second {
			k.fail("%s was not retried", k.retryOf)
		}
		if k.pump.isOn() || !k.allowed && k.lamp.isOn() {
			k.fail("the pump is on between runs, or the lamp after a stop")
		}
		if !k.allowed && !k.personDue {
			k.personDue = true
			k.after(k.personTakes, k.visit)
		}
	})
}

// visit is the person, who sees that a reset starts nothing before they give the permission back.
func (k *soak) visit() {
	if status, _ := k.Status(); status.State != supervise.Stopped || status.Auto {
		k.fail("the person finds it %s", status.State)
	}
	k.give(supervise.Command{Command: supervise.Reset})
	k.at(33)
	k.judge(func() { k.allowed, k.personDue = true, false })
	k.give(supervise.Command{Command: supervise.Auto, On: true})
}

type footprint struct{ heapKiB, goroutines, descriptors, diskKiB int }

func (k *soak) footprint() footprint {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	files, _ := filepath.Glob(filepath.Join(k.state, "*", "*"))
	disk := 0
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			disk += int(info.Size())
		}
	}
	return footprint{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(open), disk >> 10}
}

func TestSoak(t *testing.T) {
	k := &soak{every: 3, dries: 6, personTakes: 3, later: map[int][]func(){}, oracle: oracle{allowed: true, excuses: map[ending.Reason]bool{}, counts: map[string]int{}}}
	gap, minutes := 12, 12*15 // between mishaps, and in all
	if *soakDays > 0 {
		k.every, k.dries, k.personTakes, gap, minutes = 47, 198, 3*60, 4*198, *soakDays*24*60
	}
	withSite(t, fmt.Sprintf(soakFile, k.every), func(s *site) {
		k.site, s.started, s.ended = s, k.onStart, k.onEnd
		var early footprint
		for mishaps := k.mishaps(); k.minute < minutes && !s.Failed(); k.minute++ {
			var mishap func()
			if k.minute > 0 && k.minute%gap == 0 {
				mishap = mishaps[(k.minute/gap-1)%len(mishaps)]
			}
			if k.playMinute(mishap); k.minute == minutes/4 {
				early = k.footprint()
			}
		}
		late := k.footprint()
		s.with(func() {
			s.Logf("%v\nlongest on: pump %s, lamp %s\na quarter in: %+v\nat the end: %+v", k.counts, s.pump.longest, s.lamp.longest, early, late)
			if s.pump.longest > pumpLimit || s.lamp.longest > 10*time.Hour {
				s.Error("the pump or the lamp was on for too long")
			}
		})
		if *soakDays > 0 && (late.heapKiB > early.heapKiB+256 || late.goroutines > early.goroutines+2 || late.descriptors > early.descriptors) || late.diskKiB > siteFolder>>10*11/10 {
			s.Error("it has grown")
		}
		for _, what := range []string{"boot", "often", "timed", "thirsty", "retry", "skipped", "model_error", "no_action_offered", "trace_error", "runtime_lost", "operator", "gate"} {
			if k.counts[what] == 0 && (*soakDays == 0 || *soakDays >= 8) {
				s.Errorf("it never came to %s", what)
			}
		}
	})
}
