package bridge

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Limits bound what robots can ask of one bridge.
type Limits struct {
	RobotConcurrency int     // one robot's requests in flight
	RobotRate        float64 // one robot's requests a second, sustained
	RobotBurst       int     // how far a robot may run ahead of that rate
	Concurrency      int     // all requests in flight
	Robots           int     // names that are kept track of at once
}

// DefaultLimits lie well above real use: a robot has one request in flight, or
// two just after it has abandoned one, and makes a few a second.
func DefaultLimits() Limits {
	return Limits{RobotConcurrency: 4, RobotRate: 20, RobotBurst: 200, Concurrency: 512, Robots: 10000}
}

func (l Limits) check() error {
	if min(l.RobotConcurrency, l.RobotBurst, l.Concurrency, l.Robots) < 1 {
		return errors.New("--robot-concurrency, --robot-burst, --concurrency and --robots must each be 1 or more")
	}
	if !(l.RobotRate > 0) || math.IsInf(l.RobotRate, 0) {
		return errors.New("--robot-rate must be a number above zero, as in 20")
	}
	return nil
}

// sweepInterval keeps a stream of new names from costing a sweep each.
const sweepInterval = time.Second

// A limiter holds robots to the Limits. It never waits.
type limiter struct {
	limits Limits

	mu       sync.Mutex
	inFlight int
	robots   map[string]*usage
	swept    time.Time
}

type usage struct {
	inFlight int
	rate     *rate.Limiter
}

func newLimiter(limits Limits) *limiter {
	return &limiter{limits: limits, robots: map[string]*usage{}}
}

// admit counts a request as in flight until release, or says why it may not be.
func (l *limiter) admit(robot string, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inFlight >= l.limits.Concurrency {
		return fmt.Errorf("the bridge is at its limit of requests in flight (%d); add a bridge, or raise its --concurrency", l.limits.Concurrency)
	}
	used := l.usageOf(robot, now)
	switch {
	case used == nil:
		return fmt.Errorf("the bridge is at its limit of active robots (%d); raise its --robots", l.limits.Robots)
	case used.inFlight >= l.limits.RobotConcurrency:
		return fmt.Errorf("this robot is at its limit of requests in flight (%d); check that no other has its name, "+
			"or raise the bridge's --robot-concurrency", l.limits.RobotConcurrency)
	case !used.rate.AllowN(now, 1):
		return fmt.Errorf("this robot is over its limit of requests a second (%g); slow it down, or raise the bridge's --robot-rate", l.limits.RobotRate)
	}
	used.inFlight++
	l.inFlight++
	return nil
}

func (l *limiter) release(robot string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.robots[robot].inFlight--
	l.inFlight--
}

// usageOf returns nil if there is no room for another name.
func (l *limiter) usageOf(robot string, now time.Time) *usage {
	if used, known := l.robots[robot]; known {
		return used
	}
	if now.Sub(l.swept) >= sweepInterval {
		l.swept = now
		// A rested robot is the same as a new one, so to forget it lifts no limit.
		maps.DeleteFunc(l.robots, func(_ string, used *usage) bool {
			return used.inFlight == 0 && used.rate.TokensAt(now) >= float64(l.limits.RobotBurst)
		})
	}
	if len(l.robots) < l.limits.Robots {
		l.robots[robot] = &usage{rate: rate.NewLimiter(rate.Limit(l.limits.RobotRate), l.limits.RobotBurst)}
	}
	return l.robots[robot]
}
