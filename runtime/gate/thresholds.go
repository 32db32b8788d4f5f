package gate

import (
	"fmt"
	"strconv"
	"strings"

	"s1edge/runtime/action"
)

// Thresholds are what the weakest judgment must reach, per tier.
type Thresholds struct {
	Read        float64 `json:"read"`
	Write       float64 `json:"write"`
	Destructive float64 `json:"destructive"`
	Finish      float64 `json:"finish"`
}

// Defaults returns the thresholds that hold unless a file or a flag says otherwise.
func Defaults() Thresholds {
	return Thresholds{Read: 0.5, Write: 0.7, Destructive: 0.9, Finish: 0.5}
}

// For returns an action's threshold: its tier's, or its own if that is higher.
func (t Thresholds) For(a action.Action) float64 {
	switch a.Risk {
	case action.Read:
		return max(t.Read, a.Gate)
	case action.Write:
		return max(t.Write, a.Gate)
	default:
		return max(t.Destructive, a.Gate)
	}
}

// With returns t changed by a list such as "destructive=0.95,write=0.8".
func (t Thresholds) With(changes string) (Thresholds, error) {
	tiers := map[string]*float64{"read": &t.Read, "write": &t.Write, "destructive": &t.Destructive, "finish": &t.Finish}
	for change := range strings.SplitSeq(changes, ",") {
		name, text, _ := strings.Cut(change, "=")
		tier, known := tiers[strings.TrimSpace(name)]
		if !known {
			return Thresholds{}, fmt.Errorf("%q is not a tier; write read, write, destructive or finish, as in destructive=0.95", name)
		}
		threshold, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !isProbability(threshold) {
			return Thresholds{}, fmt.Errorf("%q is no threshold for %s; give a number from 0 to 1, as in %[2]s=0.95", text, name)
		}
		*tier = threshold
	}
	return t, nil
}

// isProbability is false for NaN too.
func isProbability(p float64) bool { return p >= 0 && p <= 1 }
