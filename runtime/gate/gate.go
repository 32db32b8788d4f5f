// Package gate decides whether a model's pick may run. It does no I/O, keeps
// no clock, and refuses whatever it does not understand.
package gate

import (
	"fmt"
	"slices"

	"s1edge/runtime/action"
)

// A Judgment is one of the probabilities that a pick rests on.
type Judgment struct {
	Of          string  `json:"of"`
	Probability float64 `json:"p"`
}

// A Pick is what the model chose, and every judgment behind it.
type Pick struct {
	Call      action.Call
	Judgments []Judgment
}

// A Verdict is what becomes of a pick.
type Verdict string

// The verdicts.
const (
	Run      Verdict = "run"
	Refused  Verdict = "refused"
	Finish   Verdict = "finish"
	Escalate Verdict = "escalate"
)

// A Ruling is a verdict with its grounds.
type Ruling struct {
	Risk      action.Risk `json:"risk"`
	Weakest   float64     `json:"weakest"`
	Threshold float64     `json:"threshold"`
	Verdict   Verdict     `json:"verdict"`
	Why       string      `json:"why,omitempty"` // why it was refused
}

// A Gate rules on the picks of one run.
//
// A model's answers vary, so a doubtful move would pass sooner or later if it
// could be asked for again and again. The gate therefore remembers the
// destructive picks that it refused, for as long as the facts stay the same.
type Gate struct {
	thresholds Thresholds
	facts      action.Fields
	refused    []action.Call
}

// New returns a gate that has refused nothing yet.
func New(thresholds Thresholds) *Gate { return &Gate{thresholds: thresholds} }

// Rule judges a pick that was made on these facts, from these offers.
func (g *Gate) Rule(facts action.Fields, offers action.Offers, pick Pick) Ruling {
	if !slices.Equal(facts, g.facts) {
		g.facts, g.refused = facts, nil
	}
	link, sound := weakest(pick.Judgments)
	ruling := Ruling{Risk: action.Read, Weakest: link.Probability}
	switch pick.Call.Action {
	case action.Escalate: // asking for help is safe at any confidence, so its threshold is 0
		ruling.Verdict = Escalate
		return ruling
	case action.Finish:
		ruling.Verdict, ruling.Threshold = Finish, g.thresholds.Finish
	default:
		offer, err := offers.Match(pick.Call)
		ruling.Verdict, ruling.Risk, ruling.Threshold = Run, offer.Risk, g.thresholds.For(offer)
		if err != nil {
			return g.Overrule(pick.Call, ruling, err.Error())
		}
	}
	if !sound { // even at a threshold of 0
		return g.Overrule(pick.Call, ruling, "it has no judgment, or one that is no probability")
	}
	if passes := ruling.Weakest >= ruling.Threshold; !passes { // so that a NaN threshold refuses
		return g.Overrule(pick.Call, ruling, fmt.Sprintf("the judgment of %s is below the threshold", link.Of))
	}
	if slices.ContainsFunc(g.refused, pick.Call.Equal) {
		return g.Overrule(pick.Call, ruling, "it was refused before, and the facts have not changed")
	}
	return ruling
}

// Overrule turns a ruling into a refusal, as when a pick fails its recheck.
func (g *Gate) Overrule(call action.Call, ruling Ruling, why string) Ruling {
	if ruling.Risk.Above(action.Write) {
		g.refused = append(g.refused, call)
	}
	ruling.Verdict, ruling.Why = Refused, why
	return ruling
}

// HasRefused reports whether it still remembers a refusal, which a new gate would not.
func (g *Gate) HasRefused() bool { return len(g.refused) > 0 }

// Forgive forgets what was refused. It is for when a person has stepped in.
func (g *Gate) Forgive() { g.refused = nil }

// weakest returns the least of the judgments: the minimum and not the product,
// which would punish an action for having many parameters. A pick with no
// judgment, or with one that is no probability, has nothing to stand on.
func weakest(judgments []Judgment) (least Judgment, sound bool) {
	for i, judgment := range judgments {
		if !isProbability(judgment.Probability) {
			return Judgment{}, false
		}
		if i == 0 || judgment.Probability < least.Probability {
			least = judgment
		}
	}
	return least, len(judgments) > 0
}
