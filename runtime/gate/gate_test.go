package gate_test

import (
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"s1edge/runtime/action"
	"s1edge/runtime/gate"
)

func TestMain(m *testing.M) {
	// The same cases every time, unless -rapid.seed asks for others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

var (
	left, right = action.Text("left"), action.Text("right")
	pad         = action.Param{Name: "pad", Options: []action.Option{{Value: left}, {Value: right}}}
	offers      = action.Offers{
		{Name: "look", Risk: action.Read},
		{Name: "beep", Risk: action.Write},
		{Name: "home", Risk: action.Destructive},
		{Name: "pick", Risk: action.Destructive, Params: []action.Param{pad}},
		{Name: "untiered"},
		{Name: "careful_look", Risk: action.Read, Gate: 0.6},
		{Name: "careful_beep", Risk: action.Write, Gate: 0.8},
		{Name: "careful_move", Risk: action.Destructive, Gate: 0.95},
		{Name: "careless_move", Risk: action.Destructive, Gate: 0.1},
	}
	facts      = action.Fields{{Name: "pad", Value: action.Text("empty")}}
	otherFacts = action.Fields{{Name: "pad", Value: action.Text("full")}}
)

func pick(name string, probabilities ...float64) gate.Pick {
	p := gate.Pick{Call: action.Call{Action: name}}
	for i, probability := range probabilities {
		p.Judgments = append(p.Judgments, gate.Judgment{Of: string(rune('a' + i)), Probability: probability})
	}
	return p
}

func pickFrom(value action.Value, probability float64) gate.Pick {
	p := pick("pick", probability)
	p.Call.Params = action.Fields{{Name: "pad", Value: value}}
	return p
}

func rule(p gate.Pick) gate.Ruling { return gate.New(gate.Defaults()).Rule(facts, offers, p) }

func TestEqualPassesAndAnythingLessIsRefused(t *testing.T) {
	for name, threshold := range map[string]float64{
		"look": 0.5, "beep": 0.7, "home": 0.9, "untiered": 0.9, action.Finish: 0.5,
		"careful_look": 0.6, "careful_beep": 0.8, "careful_move": 0.95, "careless_move": 0.9,
	} {
		want := gate.Ruling{Risk: action.Read, Weakest: threshold, Threshold: threshold, Verdict: gate.Finish}
		if offer, found := offers.Find(name); found {
			want.Risk, want.Verdict = offer.Risk, gate.Run
		}
		if got := rule(pick(name, 1, threshold)); got != want {
			t.Errorf("%s at its threshold: %+v, want %+v", name, got, want)
		}
		got := rule(pick(name, 1, math.Nextafter(threshold, 0), 1))
		if got.Verdict != gate.Refused || !strings.Contains(got.Why, "of b is below") {
			t.Errorf("%s just under its threshold: %+v", name, got)
		}
	}
}

func TestTheFirstOfEqualJudgmentsIsNamed(t *testing.T) {
	if got := rule(pick("home", 0.5, 0.5)); !strings.Contains(got.Why, "of a is below") {
		t.Errorf("%+v", got)
	}
}

func TestEscalatingNeedsNoConfidence(t *testing.T) {
	want := gate.Ruling{Risk: action.Read, Weakest: 0.01, Verdict: gate.Escalate}
	if got := rule(pick(action.Escalate, 0.01)); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
	if got := rule(pick(action.Escalate)); got.Verdict != gate.Escalate {
		t.Errorf("with no judgment: %+v", got)
	}
}

func TestWhatMakesNoSenseIsRefusedEvenAtAThresholdOfZero(t *testing.T) {
	extra := pick("home", 1)
	extra.Call.Params = action.Fields{{Name: "speed", Value: action.Number(1)}}
	for name, p := range map[string]gate.Pick{
		"no judgment":         pick("look"),
		"NaN":                 pick("look", 1, math.NaN(), 1),
		"above one":           pick("look", math.Nextafter(1, 2)),
		"below zero":          pick("look", 1, -0.1),
		"unknown action":      pick("fly", 1),
		"value not offered":   pickFrom(action.Text("middle"), 1),
		"missing parameter":   pick("pick", 1),
		"unoffered parameter": extra,
	} {
		if got := gate.New(gate.Thresholds{}).Rule(facts, offers, p); got.Verdict != gate.Refused || got.Why == "" || math.IsNaN(got.Weakest) {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if got := gate.New(gate.Thresholds{Read: math.NaN()}).Rule(facts, offers, pick("look", 1)); got.Verdict != gate.Refused {
		t.Errorf("a NaN threshold: %+v", got)
	}
}

func TestARefusedMoveStaysRefusedUntilTheFactsChange(t *testing.T) {
	g := gate.New(gate.Defaults())
	for i, step := range []struct {
		facts action.Fields
		pick  gate.Pick
		want  gate.Verdict
	}{
		{facts, pickFrom(left, 0.89), gate.Refused},
		{facts, pick("home", 0.89), gate.Refused},
		{facts, pickFrom(left, 1), gate.Refused},
		{facts, pickFrom(right, 1), gate.Run},
		{facts, pick("beep", 0.1), gate.Refused},
		{facts, pick("beep", 1), gate.Run},
		{facts, pick(action.Finish, 0.1), gate.Refused},
		{facts, pick(action.Finish, 1), gate.Finish},
		{facts, pick("home", 1), gate.Refused},
		{otherFacts, pickFrom(left, 1), gate.Run},
	} {
		if got := g.Rule(step.facts, offers, step.pick); got.Verdict != step.want {
			t.Errorf("step %d, %s: %+v, want %s", i, step.pick.Call, got, step.want)
		}
	}
}

func TestAnOverruledMoveStaysRefused(t *testing.T) {
	g, p := gate.New(gate.Defaults()), pick("home", 1)
	if got := g.Overrule(p.Call, g.Rule(facts, offers, p), "the door opened"); got.Verdict != gate.Refused || got.Why != "the door opened" {
		t.Errorf("%+v", got)
	}
	if got := g.Rule(facts, offers, p); got.Verdict != gate.Refused {
		t.Errorf("asked again: %+v", got)
	}
}

var (
	anyProbability = rapid.OneOf(rapid.Float64Range(0, 1), rapid.SampledFrom([]float64{0, 0.5, 0.7, 0.9, 0.95, 1}))
	anyThresholds  = rapid.Custom(func(t *rapid.T) gate.Thresholds {
		p := rapid.SliceOfN(anyProbability, 4, 4).Draw(t, "thresholds")
		return gate.Thresholds{Read: p[0], Write: p[1], Destructive: p[2], Finish: p[3]}
	})
)

func TestPropertyAnActionRunsExactlyWhenEveryJudgmentReachesItsThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		thresholds := anyThresholds.Draw(t, "gate")
		tiers := map[action.Risk]float64{action.Read: thresholds.Read, action.Write: thresholds.Write, action.Destructive: thresholds.Destructive}
		offer := action.Action{
			Name: "act", Gate: anyProbability.Draw(t, "own"),
			Risk: rapid.SampledFrom([]action.Risk{action.Read, action.Write, action.Destructive}).Draw(t, "risk"),
		}
		judgments := rapid.SliceOfN(anyProbability, 1, 6).Draw(t, "judgments")
		doubtful := slices.ContainsFunc(judgments, func(p float64) bool { return p < tiers[offer.Risk] || p < offer.Gate })
		got := gate.New(thresholds).Rule(facts, action.Offers{offer}, pick("act", judgments...))
		if (got.Verdict == gate.Run) == doubtful || got.Weakest != slices.Min(judgments) {
			t.Fatalf("%+v", got)
		}
	})
}

func TestPropertyOneMoreJudgmentNeverRescuesAPick(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		judgments := rapid.SliceOfN(anyProbability, 1, 6).Draw(t, "judgments")
		more := rapid.Permutation(append(slices.Clone(judgments), rapid.Float64().Draw(t, "extra"))).Draw(t, "more")
		if rule(pick("beep", judgments...)).Verdict == gate.Refused && rule(pick("beep", more...)).Verdict != gate.Refused {
			t.Fatal("it passed")
		}
	})
}

func TestPropertyAskingAgainIsNoLottery(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, doubted := gate.New(gate.Defaults()), map[action.Value]bool{}
		for _, p := range rapid.SliceOfN(anyProbability, 1, 30).Draw(t, "answers") {
			value := rapid.SampledFrom([]action.Value{left, right}).Draw(t, "pad")
			doubted[value] = doubted[value] || p < 0.9
			if got := g.Rule(facts, offers, pickFrom(value, p)); (got.Verdict == gate.Refused) != doubted[value] {
				t.Fatalf("%+v", got)
			}
		}
	})
}

func TestThresholdsWith(t *testing.T) {
	got, err := gate.Defaults().With("destructive=1, write = 0.8,read=0,finish=0.6")
	if want := (gate.Thresholds{Read: 0, Write: 0.8, Destructive: 1, Finish: 0.6}); err != nil || got != want {
		t.Errorf("%+v, %v", got, err)
	}
	for changes, want := range map[string]string{
		"0.9": "not a tier", "motion=0.9": "not a tier", "write": "from 0 to 1",
		"write=90": "from 0 to 1", "write=-0.1": "from 0 to 1", "write=NaN": "from 0 to 1",
	} {
		if _, err := gate.Defaults().With(changes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", changes, err, want)
		}
	}
}

func TestAPersonCanLiftARefusal(t *testing.T) {
	g := gate.New(gate.Defaults())
	if g.Rule(facts, offers, pick("home", 0.5)); !g.HasRefused() {
		t.Error("it remembers no refusal")
	}
	if g.Forgive(); g.HasRefused() || g.Rule(facts, offers, pick("home", 1)).Verdict != gate.Run {
		t.Error("it is still refused")
	}
}
