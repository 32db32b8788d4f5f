package uplink

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
)

// At rest, these many of readingsPeriod pass between two updates, and between two whole readings.
// The page greys what it has not heard of for a second.
const periodsPerUpdate, periodsPerWhole = 2, 25

// WholeReadings are a message on the readings topic.
type WholeReadings struct {
	env.Readings
	ID uint32 `json:"id,omitempty"` // what an Update names
}

// An Update says how some WholeReadings stand now. It counts their readings, facts and interlocks as one list.
// It needs no earlier update, so one that is lost does no harm.
type Update struct {
	Of      uint32               `json:"of"`
	AgesMS  []float64            `json:"ages_ms"`
	Numbers map[int]action.Value `json:"numbers,omitempty"` // those that differ, by place
}

func gauges(r env.Readings) []env.Gauge { return slices.Concat(r.Readings, r.Facts, r.Interlocks) }

// Apply returns the readings as they stand, or false if the update is of others.
func (w WholeReadings) Apply(update Update) (env.Readings, bool) {
	now, all := w.Readings, gauges(w.Readings)
	if w.ID == 0 || update.Of != w.ID || len(update.AgesMS) != len(all) {
		return env.Readings{}, false
	}
	for i := range all {
		all[i].AgeMS = update.AgesMS[i]
		if number, differs := update.Numbers[i]; differs {
			all[i].Value = number
		}
	}
	facts, interlocks := len(now.Readings), len(now.Readings)+len(now.Facts)
	now.Readings, now.Facts, now.Interlocks = all[:facts], all[facts:interlocks], all[interlocks:]
	return now, true
}

// updateTo returns false if more than ages and numbers have changed. A number is no
// news, since real sensors jitter, and nor are the words of a why, which can hold an age.
func (w WholeReadings) updateTo(now env.Readings) (Update, bool) {
	update := Update{Of: w.ID, AgesMS: []float64{}, Numbers: map[int]action.Value{}}
	before, after := gauges(w.Readings), gauges(now)
	if w.ID == 0 || now.Fault != w.Fault || len(after) != len(before) {
		return Update{}, false
	}
	for i, is := range after {
		was := before[i]
		if is.Name != was.Name || is.MaxAgeMS != was.MaxAgeMS || (is.Why == "") != (was.Why == "") {
			return Update{}, false
		}
		if is.Value != was.Value {
			if !isNumber(is.Value) || !isNumber(was.Value) {
				return Update{}, false
			}
			update.Numbers[i] = is.Value
		}
		update.AgesMS = append(update.AgesMS, math.Ceil(is.AgeMS))
	}
	return update, true
}

func isNumber(value action.Value) bool {
	_, is := value.Native().(float64)
	return is
}

// A readingsTopic spares the network the names and units of a robot at rest.
type readingsTopic struct {
	last    WholeReadings
	periods int // since then
}

// next is called once in a readingsPeriod. It returns what to publish, if anything.
func (t *readingsTopic) next(now env.Readings, atRest bool) (broker.Channel, []byte) {
	if t.periods++; atRest && t.periods < periodsPerWhole {
		if update, enough := t.last.updateTo(now); enough {
			if t.periods%periodsPerUpdate != 0 {
				return "", nil
			}
			payload, _ := json.Marshal(update) // nil if it does not encode
			return broker.Updates, payload
		}
	}
	t.last, t.periods = WholeReadings{now, 1 + rand.Uint32N(1<<31-1)}, 0 // not a count, which a restart would repeat
	payload, _ := json.Marshal(t.last)
	return broker.Readings, payload
}
