package homeassistant

import (
	"cmp"
	"encoding/json"
	"time"

	"golang.org/x/time/rate"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

const (
	// longestState is Home Assistant's limit, in characters.
	longestState = 255
	// maxFacts bounds the entities of an environment that keeps making up names.
	maxFacts = 100
	// Every change is a row in the recorder. Sensors jitter, so a number is held for a while.
	numberPeriod = 30 * time.Second
	// Any other change is news, unless it keeps on coming.
	changePeriod, changeBurst = 10 * time.Second, 10
)

// A state leaves out all that changes while nothing happens, such as the token and ages.
type state struct {
	State       supervise.State    `json:"state"`
	Reason      string             `json:"reason"`
	Detail      string             `json:"detail"`
	Task        string             `json:"task"`
	NeedsPerson bool               `json:"needs_person"`
	Unconfirmed bool               `json:"unconfirmed"`
	Ticket      string             `json:"ticket"`
	LastPress   *string            `json:"last_press"`
	Facts       map[string]*string `json:"facts"` // by id; null is unknown
}

func stateOf(status supervise.Status) state {
	text := func(s string) string { return cut(cmp.Or(s, "none")) }
	unconfirmed := status.Unconfirmed && !status.Stopping // or every stop would raise the alarm for a moment
	return state{
		State: status.State, Reason: text(string(status.Reason)), Detail: text(status.Detail), Task: text(cmp.Or(status.Task, status.Goal)),
		NeedsPerson: status.State == supervise.Waiting || status.State == supervise.Stopped || unconfirmed ||
			status.State == supervise.Idle && status.Unsure != "",
		Unconfirmed: unconfirmed, Facts: map[string]*string{},
	}
}

func (l *Link) state(status supervise.Status) []byte {
	s := stateOf(status)
	s.Ticket, s.LastPress = l.ticket(status), l.press
	for id, f := range l.facts {
		if s.Facts[id] = nil; !f.value.IsNull() {
			s.Facts[id] = new(cut(f.value.String()))
		}
	}
	payload, _ := json.Marshal(s) // text and flags always encode
	return payload
}

func cut(text string) string {
	if runes := []rune(text); len(runes) > longestState {
		return string(runes[:longestState-1]) + "…"
	}
	return text
}

// facts are what Home Assistant is shown, by id.
type facts map[string]*fact

type fact struct {
	name    string
	value   action.Value
	since   time.Time
	changes *rate.Limiter
}

func (all facts) update(gauges []env.Gauge, now time.Time) {
	values := map[string]action.Value{}
	for _, gauge := range gauges {
		id := idOf(gauge.Name)
		if values[id] = gauge.Value; all[id] == nil && len(all) < maxFacts {
			all[id] = &fact{name: cut(gauge.Name), changes: rate.NewLimiter(rate.Every(changePeriod), changeBurst)}
		}
	}
	for id, f := range all {
		switch value := values[id]; {
		case value == f.value, isNumber(value) && isNumber(f.value) && now.Sub(f.since) < numberPeriod:
		case value.IsNull() || f.changes.AllowN(now, 1): // an old value never stands in for an unknown one
			f.value, f.since = value, now
		}
	}
}

func isNumber(value action.Value) bool {
	_, is := value.Native().(float64)
	return is
}
