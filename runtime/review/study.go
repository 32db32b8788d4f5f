package review

import (
	"cmp"
	"context"
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/trace"
)

// Bins is how many equal parts of 0 to 1 a histogram has.
const Bins = 20

// maxChanges bounds those that are kept to be shown.
const maxChanges = 50

// A Study is what recorded runs say about thresholds.
type Study struct {
	Candidates []float64 // the thresholds that are tried, in rising order
	Tiers      []*Tier   // from read to finish
	Escalated  int

	Changed int      // steps whose verdict is not the recorded one
	Changes []Change // the first of them

	// Operator has, by the model's confidence, the handoffs in which a person then chose.
	Operator        [Bins]Choices
	AfterEscalation int // choices that followed no pick of the model's
}

// A Row counts some of the model's picks.
type Row struct {
	Name     string
	Steps    int
	Recorded int   // those that the gate refused at the time
	Refused  []int // those below each of the Candidates
}

// A Tier is the picks that share a threshold.
type Tier struct {
	Row
	Actions   []*Row
	Histogram [Bins]int // of the weakest judgment
}

// A Change is a step whose verdict differs.
type Change struct {
	Path string // of its trace
	Step
}

// Choices counts a person's choices, and those that were the model's pick.
type Choices struct{ Made, Same int }

// NewStudy returns a study of the usual thresholds, and of these too.
func NewStudy(more ...float64) *Study {
	candidates := append([]float64{0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}, more...)
	slices.Sort(candidates)
	s := &Study{Candidates: slices.Compact(candidates)}
	for _, name := range []string{string(action.Read), string(action.Write), string(action.Destructive), action.Finish} {
		s.Tiers = append(s.Tiers, &Tier{Row: s.newRow(name)})
	}
	return s
}

func (s *Study) newRow(name string) Row {
	return Row{Name: name, Refused: make([]int, len(s.Candidates))}
}

// Add takes in a trace, and notes the verdicts that these thresholds would change.
func (s *Study) Add(ctx context.Context, records *trace.Reader, thresholds gate.Thresholds) error {
	var last *trace.Decision // the model's, if no person has chosen since
	return Replay{Gate: thresholds}.Run(ctx, records, func(step Step) error {
		if step.ByPerson() {
			s.addChoice(last, step.Was)
			last = nil
			return nil
		}
		last = step.Was
		s.addPick(step)
		if !step.Agrees() {
			if s.Changed++; len(s.Changes) < maxChanges {
				s.Changes = append(s.Changes, Change{records.Path, step})
			}
		}
		return nil
	})
}

func (s *Study) addChoice(models, persons *trace.Decision) {
	switch {
	case models == nil:
	case models.Action == action.Escalate:
		s.AfterEscalation++
	default:
		choices := &s.Operator[BinOf(models.Weakest)]
		if choices.Made++; models.Equal(persons.Call) {
			choices.Same++
		}
	}
}

func (s *Study) addPick(step Step) {
	was := step.Was
	if was.Action == action.Escalate {
		s.Escalated++
		return
	}
	tier := s.tierOf(was)
	tier.Histogram[BinOf(was.Weakest)]++
	at, found := slices.BinarySearchFunc(tier.Actions, was.Action, func(row *Row, name string) int { return cmp.Compare(row.Name, name) })
	if !found {
		tier.Actions = slices.Insert(tier.Actions, at, new(s.newRow(was.Action)))
	}
	for _, row := range []*Row{&tier.Row, tier.Actions[at]} {
		if row.Steps++; was.Weakest < was.Threshold {
			row.Recorded++
		}
		for i, candidate := range s.Candidates {
			if was.Weakest < max(candidate, step.Own) {
				row.Refused[i]++
			}
		}
	}
}

func (s *Study) tierOf(decision *trace.Decision) *Tier {
	name := string(action.Destructive)
	if decision.Action == action.Finish {
		name = action.Finish
	} else if !decision.Risk.Above(action.Write) {
		name = string(decision.Risk)
	}
	return s.Tiers[slices.IndexFunc(s.Tiers, func(tier *Tier) bool { return tier.Name == name })]
}

// BinOf returns the bin of a probability. 0.9 is in the one that begins there, as the gate lets it pass.
func BinOf(p float64) int {
	const floatError = 1e-9
	return min(max(int(p*Bins+floatError), 0), Bins-1)
}
