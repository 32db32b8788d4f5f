package campaign

import (
	"math/rand/v2"
	"time"
)

// dice are the only source of chance. Each goroutine that draws has its own,
// so that the scheduler cannot change what a seed means.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) fork() dice { return newDice(d.Uint64(), d.Uint64()) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

// millis is a whole number of milliseconds, for a robot file.
func (d dice) millis(least, most int) time.Duration {
	return time.Duration(d.between(least, most)) * time.Millisecond
}

// span is drawn to the nanosecond, so that it falls between the runtime's ticks.
func (d dice) span(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

func oneOf[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }
