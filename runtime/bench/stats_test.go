package bench

import (
	"math"
	"testing"
)

func near(a, b float64) bool { return math.Abs(a-b) < 0.0006 }

func TestTheSignTestOnKnownValues(t *testing.T) {
	for _, known := range []struct {
		wins, losses int
		p            float64
	}{{6, 0, 0.03125}, {1, 4, 0.375}, {4, 1, 0.375}, {5, 0, 0.0625}, {0, 0, 1}, {3, 3, 1}, {15, 5, 0.04139}, {1050, 950, 0.02682}} {
		if p := signTest(known.wins, known.losses); math.Abs(p-known.p) > 0.00001 {
			t.Errorf("%d to %d is p = %g, want %g", known.wins, known.losses, p, known.p)
		}
	}
}

func TestIntervalsOnKnownValues(t *testing.T) {
	for name, known := range map[string][2]Estimate{
		"81 of 263":          {wilson(81, 263), {0.3080, 0.2553, 0.3662}},
		"none of 20":         {wilson(0, 20), {0, 0, 0.1611}},
		"all of 20":          {wilson(20, 20), {1, 0.8389, 1}},
		"20 pairs, all ties": {pairedShares(0, 0, 20), {0, -0.0891, 0.0891}},
		"a mean of three":    {mean([]float64{1, 2, 3}), {2, -0.4843, 4.4843}},
	} {
		if got, want := known[0], known[1]; !near(got.Value, want.Value) || !near(got.Low, want.Low) || !near(got.High, want.High) {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
	for freedom, want := range map[int]float64{6: 2.447, 10: 2.228, 30: 2.042, 120: 1.980} {
		if got := t95(freedom); math.Abs(got-want) > 0.002 {
			t.Errorf("t with %d degrees of freedom is %g, want %g", freedom, got, want)
		}
	}
}

func TestAVerdictNeedsEvidence(t *testing.T) {
	for _, known := range []struct {
		wins, losses    int
		verdict, chance string
	}{{6, 0, "A meets more goals", "p = 0.031"}, {0, 6, "B meets more goals", "p = 0.031"}, {1, 4, NoEvidence, "p = 0.375"}, {0, 0, NoEvidence, "p = 1.000"}} {
		pairs := []Pair{{Trials: []Trial{{}, {}}}, {Trials: []Trial{{GoalMet: true}, {GoalMet: true}}}}
		for i := range known.wins + known.losses {
			pairs = append(pairs, Pair{Trials: []Trial{{GoalMet: i < known.wins}, {GoalMet: i >= known.wins}}})
		}
		if got := compare(pairs)[0]; got.Wins != known.wins || got.Losses != known.losses || got.Ties != 2 || got.Verdict != known.verdict || got.Chance() != known.chance {
			t.Errorf("%+v, want %+v", got, known)
		}
	}
}
