package env

import "s1edge/runtime/action"

// Readings are an environment as it stands, for people to watch.
type Readings struct {
	Readings   []Gauge `json:"readings"`
	Facts      []Gauge `json:"facts"`
	Interlocks []Gauge `json:"interlocks"` // true while they hold
	Fault      string  `json:"fault,omitempty"`
}

// A Gauge is one value with its age. One that is worked out from readings has
// the age of the reading that will go stale first, and none if it needs no reading.
type Gauge struct {
	Name     string       `json:"name"`
	Value    action.Value `json:"value"` // null if it is unknown
	Unit     string       `json:"unit,omitempty"`
	AgeMS    float64      `json:"age_ms"`
	MaxAgeMS float64      `json:"max_age_ms,omitempty"`
	Why      string       `json:"why,omitempty"` // why it is unknown, or does not hold
}
