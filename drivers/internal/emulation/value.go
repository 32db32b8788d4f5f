package emulation

import (
	"math"
	"sync/atomic"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
)

// A Value is a number in an emulated sensor's world: start, plus times a quantity
// of another device that it follows, as a range shrinks when the wheels turn.
type Value struct {
	start, times, perSecond float64
	began                   time.Time
	follows                 string
	board                   *boardsim.Board
	forced                  atomic.Pointer[float64]
}

// ReadValue reads `12`, or `{start: 200, follows: wheels.forward_cm, times: -1}`. Absent, it is fallback.
func ReadValue(node conf.Node, board *boardsim.Board, fallback float64) *Value {
	const most = math.MaxFloat32
	if !node.IsMap() {
		return &Value{board: board, start: node.NumberIn(-most, most, fallback)}
	}
	node.Only("start", "follows", "times", "per_second")
	start, follows := node.Get("start"), node.Need("follows", "wheels.forward_cm")
	v := &Value{board: board, follows: follows.Text(), start: start.Varied(start.NumberIn(-most, most, 0)), times: node.Get("times").NumberIn(-most, most, 1)}
	v.perSecond, v.began = node.Get("per_second").NumberIn(-most, most, 0), time.Now()
	board.Require(v.follows, func(provided []string) {
		follows.Errorf("no emulated device has a %q; %s", v.follows, conf.Suggest(v.follows, provided))
	})
	return v
}

// Force replaces the value from now on.
func (v *Value) Force(value float64) { v.forced.Store(&value) }

// Now returns the value.
func (v *Value) Now() float64 {
	if forced := v.forced.Load(); forced != nil {
		return *forced
	}
	followed, _ := v.board.Quantity(v.follows)
	return v.start + v.times*followed + v.perSecond*time.Since(v.began).Seconds()
}
