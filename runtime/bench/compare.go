package bench

import (
	"fmt"
	"strconv"
)

// A Measure is one of the Counts.
type Measure struct {
	Name     string
	decimals int
	tested   bool // the others follow from these, or vary with the network
	in       func(*Counts) *float64
}

// Measures lists the Counts, as reports show them.
var Measures = []Measure{
	{"steps", 1, true, func(c *Counts) *float64 { return &c.Steps }},
	{"refusals", 2, true, func(c *Counts) *float64 { return &c.Refusals }},
	{"wrong moves", 2, true, func(c *Counts) *float64 { return &c.WrongMoves }},
	{"read-backs", 2, false, func(c *Counts) *float64 { return &c.ReadBacks }},
	{"tokens", 0, true, func(c *Counts) *float64 { return &c.Tokens }},
	{"of them, the filter's", 0, false, func(c *Counts) *float64 { return &c.FilterTokens }},
	{"cost in $", 6, false, func(c *Counts) *float64 { return &c.Cost }},
	{"waiting for the model, in ms", 1, false, func(c *Counts) *float64 { return &c.ModelMS }},
}

// Of returns the measure as reports show it, or a dash if there are no counts.
func (m Measure) Of(counts *Counts) string {
	if counts == nil {
		return "–"
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(*m.in(counts), 'f', m.decimals, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// A Comparison holds arm A against arm B, pair by pair. A wins a pair if it
// alone met the goal, or took less of any other measure.
type Comparison struct {
	Of         string    `json:"of"`
	Wins       int       `json:"wins"`
	Losses     int       `json:"losses"`
	Ties       int       `json:"ties"`
	P          float64   `json:"p"`          // of the exact two-sided sign test
	Difference *Estimate `json:"difference"` // A less B, per pair; null if one pair is all that there is
	Verdict    string    `json:"verdict"`
}

// NoEvidence is the verdict on a split that chance could well have made.
const NoEvidence = "no evidence of a difference"

const (
	goalLevel = 0.05
	// otherLevel shares the same 5% among the four other measures, so that trying several finds no more by luck.
	otherLevel = goalLevel / 4
)

func compare(pairs []Pair) []Comparison {
	goals := Comparison{Of: "goals met"}
	for _, pair := range pairs {
		a, b := pair.Trials[0].GoalMet, pair.Trials[1].GoalMet
		goals.count(a && !b, b && !a)
	}
	goals.Difference = new(pairedShares(goals.Wins, goals.Losses, len(pairs)))
	goals.conclude(goalLevel, "%s meets more goals")
	all := []Comparison{goals}
	for _, measure := range Measures {
		if measure.tested {
			all = append(all, measure.compare(pairs))
		}
	}
	return all
}

func (m Measure) compare(pairs []Pair) Comparison {
	c := Comparison{Of: m.Name}
	differences := make([]float64, len(pairs))
	for i, pair := range pairs {
		differences[i] = *m.in(&pair.Trials[0].Counts) - *m.in(&pair.Trials[1].Counts)
		c.count(differences[i] < 0, differences[i] > 0)
	}
	if len(pairs) > 1 {
		c.Difference = new(mean(differences))
	}
	c.conclude(otherLevel, "%s has fewer "+m.Name)
	return c
}

func (c *Comparison) count(won, lost bool) {
	switch {
	case won:
		c.Wins++
	case lost:
		c.Losses++
	default:
		c.Ties++
	}
}

func (c *Comparison) conclude(level float64, finding string) {
	switch c.P = signTest(c.Wins, c.Losses); {
	case c.P >= level:
		c.Verdict = NoEvidence
	case c.Wins > c.Losses:
		c.Verdict = fmt.Sprintf(finding, labelOf(0))
	default:
		c.Verdict = fmt.Sprintf(finding, labelOf(1))
	}
}

// Chance returns P as reports show it.
func (c Comparison) Chance() string {
	if c.P < 0.001 {
		return "p < 0.001"
	}
	return fmt.Sprintf("p = %.3f", c.P)
}

// Spread returns the Difference as reports show it.
func (c Comparison) Spread() string {
	if d := c.Difference; d != nil {
		return fmt.Sprintf("%+.2f (%+.2f to %+.2f)", d.Value, d.Low, d.High)
	}
	return "–"
}

// Percent returns a share as reports show it.
func (e Estimate) Percent() string {
	return fmt.Sprintf("%.0f%% (%.0f to %.0f%%)", 100*e.Value, 100*e.Low, 100*e.High)
}
