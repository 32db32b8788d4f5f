package campaign

import (
	"math/rand/v2"
	"time"
)

// random is the only source of chance. Each goroutine that draws has its own,
// so that the scheduler cannot change what a seed means.
type random struct{ *rand.Rand }

func newRandom(seed, stream uint64) random { return random{rand.New(rand.NewPCG(seed, stream))} }

func (d random) fork() random { return newRandom(d.Uint64(), d.Uint64()) }

func (d random) chance(p float64) bool { return d.Float64() < p }

func (d random) between(least, most int) int { return least + d.IntN(most-least+1) }

// millis is a whole number of milliseconds, for a robot file.
func (d random) millis(least, most int) time.Duration {
	return time.Duration(d.between(least, most)) * time.Millisecond
}

// span is drawn to the nanosecond, so that it falls between the runtime's ticks.
func (d random) span(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

func oneOf[T any](d random, options ...T) T { return options[d.IntN(len(options))] }
