package campaign

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
)

const (
	// faultless is how many episodes have no fault, for each round of the faults.
	faultless = 3
	// minRounds is how often each fault must lead an episode before a tame campaign fails.
	minRounds = 5
	// maxFailures ends a campaign that has made its point.
	maxFailures = 5
)

func TestVirtual(t *testing.T) {
	total := playAll(t, func(seed uint64, path string) (*episode, error) {
		s := drawVirtualRun(seed, allFaults())
		return s.episode, s.play(path)
	})
	if !t.Failed() && *episodes >= uint64(minRounds*(len(allFaults())+faultless)) {
		requireBreadth(t, total)
	}
}

// A player plays a seed, with its robot file at path. It fails only if it cannot start.
type player func(seed uint64, path string) (*episode, error)

// playAll plays the campaign's seeds in virtual time, on every core.
func playAll(t *testing.T, play player) counters { return playSome(t, *episodes, play) }

func playSome(t *testing.T, count uint64, play player) counters {
	replay := func(seed uint64) string {
		return fmt.Sprintf("go test ./cmd/s1edge/internal/suites/campaign -run %s -v -seed %d -episodes 1", t.Name(), seed)
	}
	var (
		next, failures atomic.Uint64
		mu             sync.Mutex
		workers        sync.WaitGroup
	)
	total := counters{}
	for range min(uint64(runtime.GOMAXPROCS(0)), count) {
		workers.Go(func() {
			t.Run("worker", func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "robot.yaml")
				for n := next.Add(1); n <= count && failures.Load() < maxFailures; n = next.Add(1) {
					e := playVirtual(t, play, *firstSeed+n-1, path, replay(*firstSeed+n-1))
					if len(e.violations) > 0 {
						failures.Add(1)
						t.Error(e.report(replay(e.seed)))
					} else if *episodes == 1 {
						t.Log(e.report(replay(e.seed)))
					}
					mu.Lock()
					total.add(e.counts)
					mu.Unlock()
				}
			})
		})
	}
	workers.Wait()
	t.Logf("%d episodes from seed %d:%s", count, *firstSeed, total)
	return total
}

func playVirtual(t *testing.T, play player, seed uint64, path, replay string) (e *episode) {
	returned := false
	defer func() {
		if !returned { // a race, or a goroutine that never ends
			t.Errorf("seed %d broke off; replay: %s", seed, replay)
			if e != nil { // what it found may be why
				t.Error(e.report(replay))
			}
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		var err error
		if e, err = play(seed, path); err != nil {
			t.Fatalf("%v\n%s", err, e.robotFile(false))
		}
	})
	returned = true
	return e
}

// drawVirtualRun has the seeds take the faults in turn, so that a short campaign has them all.
func drawVirtualRun(seed uint64, all []fault) *virtualRun {
	d := newRandom(seed, 0)
	turn := int(seed % uint64(len(all)+faultless))
	if turn >= len(all) {
		return newVirtualRun(drawScenario(seed, d, "", false))
	}
	s := newVirtualRun(drawScenario(seed, d, all[turn].family, false))
	lead := s.schedule(all[turn], d.fork(), nil)
	all = slices.Delete(all, turn, turn+1)
	for _, i := range d.Perm(len(all))[:oneOf(d, 0, 0, 0, 1, 2, 4)] {
		s.schedule(all[i], d.fork(), lead)
	}
	return s
}

// schedule draws a fault's trigger, unless the robot has no device for it. It often
// falls close to another's, since faults that overlap are the hard case.
func (s *virtualRun) schedule(f fault, d random, near *trigger) *trigger {
	targets := slices.DeleteFunc(slices.Clone(s.devices), func(d device) bool { return !familyOf(d).is(f.family) })
	if len(targets) == 0 {
		return nil
	}
	target := oneOf(d, targets...)
	c := &trigger{ask: oneOf(d, 1, 1, 2)}
	switch roll := d.Float64(); {
	case f.onAnswer:
	case near != nil && d.chance(0.6):
		if *c = *near; c.packets > 0 {
			c.packets, c.ask = c.packets+d.IntN(4), near.ask
		} else {
			c.delay += d.span(1, 100*time.Millisecond)
		}
	case roll < 0.1: // during start-up
		c.ask, c.packets = 0, d.between(1, 12)
	case roll < 0.35:
		c.delay = d.span(1, time.Second)
	default:
		c.packets, c.inMotion = d.between(1, oneOf(d, 15, 40, 150)), true
	}
	c.inject = func() {
		s.countInjection(f.name, target.common().name)
		f.do(injection{s, d, target})
	}
	s.triggers = append(s.triggers, c)
	return c
}

func requireBreadth(t *testing.T, total counters) {
	for _, f := range allFaults() {
		if total.require(t, injected(f.name), 1); !f.onAnswer {
			total.require(t, inMotion(f.name), 1)
		}
	}
	for _, f := range families {
		total.require(t, carriedOut(f.name), 1)
	}
	total.require(t, inMotion(anyFault), int(*episodes/4))
	total.require(t, onlyTheRecheck, 1)
	total.require(t, pluggedInAgain, 1)
	for _, reason := range []ending.Reason{
		ending.EnvironmentTerminal, ending.GoalReached, ending.EscalationRequested, ending.NoConfidentAction,
		ending.ModelTimeout, ending.ModelError, ending.DeviceError, ending.TraceError, ending.InternalError,
		ending.Signal, ending.Operator, ending.Interlock, ending.RuntimeLost,
	} {
		total.require(t, "ended "+string(reason), 1)
	}
}
