package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/review"
)

// A Report is a bench's results. An arm's figures are over the pairs that were
// scored, so that two arms are held to the same worlds.
type Report struct {
	Format   int       `json:"format"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Tasks    []string  `json:"tasks"`
	Planned  int       `json:"planned"`
	Scored   int       `json:"scored"`
	Unscored int       `json:"unscored"` // they are no failures, and count for neither arm
	CutShort string    `json:"cut_short,omitempty"`
	Spent    float64   `json:"spent"` // on all pairs, in US dollars
	Notes    []string  `json:"notes"`

	Arms       []ArmReport  `json:"arms"`
	Comparison []Comparison `json:"comparison,omitempty"` // the first is of the goals met
	Pairs      []Pair       `json:"pairs"`
}

// An ArmReport is how one set-up did.
type ArmReport struct {
	Label string `json:"label"`
	Setup
	Answered   []string              `json:"answered"` // the versions of the model
	GoalsMet   int                   `json:"goals_met"`
	GoalRate   Estimate              `json:"goal_rate"`
	Endings    map[ending.Reason]int `json:"endings"`
	Total      Counts                `json:"total"`
	PerGoalMet *Counts               `json:"per_goal_met"` // null if none was met
	MedianMS   float64               `json:"latency_p50_ms"`
	SlowMS     float64               `json:"latency_p95_ms"`
	// Right and Wrong are histograms of the weakest judgment, by whether the rules pick the same.
	Right [review.Bins]int `json:"right_picks"`
	Wrong [review.Bins]int `json:"wrong_picks"`

	estimated bool
}

// Report returns the results so far.
func (b *Bench) Report() *Report {
	b.mu.Lock()
	r := &Report{
		Format: 1, Started: b.began.UTC(), Seconds: time.Since(b.began).Seconds(), Tasks: b.plan.Tasks,
		Planned: b.planned(), CutShort: b.cutShort, Spent: b.spent, Pairs: append([]Pair{}, b.pairs...),
	}
	b.mu.Unlock()
	slices.SortFunc(r.Pairs, func(a, b Pair) int { return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Seed, b.Seed)) })
	scored := slices.DeleteFunc(slices.Clone(r.Pairs), func(pair Pair) bool { return !pair.scored() })
	r.Scored, r.Unscored = len(scored), len(r.Pairs)-len(scored)
	for i, arm := range b.plan.Arms {
		r.Arms = append(r.Arms, summarise(i, arm.Setup, scored))
	}
	if len(r.Arms) == 2 && len(scored) > 0 {
		r.Comparison = compare(scored)
	}
	r.Notes = r.notes(b.plan.Price)
	return r
}

func summarise(arm int, setup Setup, pairs []Pair) ArmReport {
	a := ArmReport{Label: labelOf(arm), Setup: setup, Answered: []string{}, Endings: map[ending.Reason]int{}}
	var latencies []float64
	for _, pair := range pairs {
		trial := pair.Trials[arm]
		if a.Endings[trial.Reason]++; trial.GoalMet {
			a.GoalsMet++
		}
		if trial.answered != "" && !slices.Contains(a.Answered, trial.answered) {
			a.Answered = append(a.Answered, trial.answered)
		}
		for _, measure := range Measures {
			*measure.in(&a.Total) += *measure.in(&trial.Counts)
		}
		for _, p := range trial.picks {
			if p.right {
				a.Right[review.BinOf(p.weakest)]++
			} else {
				a.Wrong[review.BinOf(p.weakest)]++
			}
		}
		latencies, a.estimated = append(latencies, trial.latencies...), a.estimated || trial.estimated
	}
	a.GoalRate, a.MedianMS, a.SlowMS = wilson(a.GoalsMet, len(pairs)), quantile(latencies, 0.5), quantile(latencies, 0.95)
	if a.GoalsMet > 0 {
		a.PerGoalMet = &Counts{}
		for _, measure := range Measures {
			*measure.in(a.PerGoalMet) = *measure.in(&a.Total) / float64(a.GoalsMet)
		}
	}
	return a
}

func (r *Report) notes(price float64) []string {
	notes := []string{"every world is simulated, so this shows nothing about hardware"}
	add := func(note string) {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for _, arm := range r.Arms {
		if rules.StandsIn(arm.Model) {
			add(rules.Caveat)
		} else {
			add("a wrong move is one that the task's rules would not have made; a model's other way may be as good")
			add(fmt.Sprintf("where the server gives no cost, it is $%g for a million input tokens", price))
		}
		if arm.estimated {
			add("no tokens were reported, so they are estimated from the size of each request")
		}
	}
	for _, pair := range r.Pairs {
		if at := slices.IndexFunc(pair.Trials, func(trial Trial) bool { return trial.Unscored != "" }); at >= 0 {
			add(fmt.Sprintf("the first that could not be scored is %s on seed %d, in %s: %s", pair.Task, pair.Seed, labelOf(at), pair.Trials[at].Unscored))
			break
		}
	}
	return notes
}
