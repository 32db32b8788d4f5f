package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/gate"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/review"
)

// DescribeSource names the model that a report rests on.
func DescribeSource(label, model string) string {
	if rules.StandsIn(model) {
		return field(label, model) + field("note", rules.Caveat)
	}
	return field(label, model)
}

// DescribeGate returns the line of a report that gives its thresholds.
func DescribeGate(t gate.Thresholds) string { return field("gate", thresholds(t)) }

// DescribeDifference shows a step as it was recorded, and as it is judged now.
func DescribeDifference(where string, step review.Step) string {
	now := describeRuling(step.Call, step.Ruling)
	if step.Err != nil {
		now = "no usable answer: " + step.Err.Error()
	}
	return Line(fmt.Sprintf("%sstep %d", where, step.Was.Step)) + "\n" +
		rows(indent, "recorded", describeRuling(step.Was.Call, step.Was.Ruling)) + rows(indent, "now", now)
}

func describeRuling(call action.Call, ruling gate.Ruling) string {
	text := fmt.Sprintf("%s  weakest=%s needs=%s  %s", call, probability(ruling.Weakest), probability(ruling.Threshold), ruling.Verdict)
	if ruling.Why != "" {
		text += ": " + ruling.Why
	}
	return text
}

// DescribeAgreement sums a replay up.
func DescribeAgreement(a review.Agreement, askedModel bool) string {
	text := ""
	if askedModel {
		text = field("picks", share(a.SamePick, a.Steps)+" are the recorded one") +
			field("tokens", fmt.Sprintf("%d in, %d out", a.Usage.InputTokens, a.Usage.OutputTokens))
	}
	text += field("verdicts", share(a.Agree, a.Steps)+" agree")
	if a.Unanswered > 0 {
		text += field("", count(a.Unanswered, "step")+" had no usable answer")
	}
	if a.ByPerson > 0 {
		text += field("", count(a.ByPerson, "choice")+" by an operator, which no gate judges")
	}
	return text
}

func share(part, whole int) string {
	if whole == 0 {
		return "0 of 0"
	}
	return fmt.Sprintf("%d of %d (%d%%)", part, whole, 100*part/whole) // rounded down, so 100% means all
}

// PrintStudy prints what each threshold would refuse. runs counts the traces by their model.
func PrintStudy(out io.Writer, study *review.Study, runs map[string]int) {
	caveat := ""
	for _, model := range slices.Sorted(maps.Keys(runs)) {
		if fmt.Fprint(out, field("model", model+", in "+count(runs[model], "run"))); rules.StandsIn(model) {
			caveat = field("note", rules.Caveat)
		}
	}
	fmt.Fprint(out, caveat)
	printRefusals(out, study)
	for _, tier := range study.Tiers {
		printHistogram(out, tier)
	}
	printChoices(out, study)
}

func printRefusals(out io.Writer, study *review.Study) {
	fmt.Fprint(out, "\nSteps that each threshold would refuse\n")
	table := newTable(out)
	fmt.Fprint(table, "\tsteps\tas recorded")
	for _, candidate := range study.Candidates {
		fmt.Fprintf(table, "\t%s", probability(candidate))
	}
	printRow := func(prefix string, row *review.Row) {
		fmt.Fprintf(table, "\n%s%s\t%d\t%d", prefix, Line(row.Name), row.Steps, row.Recorded)
		for _, refused := range row.Refused {
			fmt.Fprintf(table, "\t%d", refused)
		}
	}
	for _, tier := range study.Tiers {
		if tier.Steps > 0 {
			printRow("", &tier.Row)
		}
		for _, row := range tier.Actions {
			printRow("  ", row)
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // as with Fprint
	if study.Escalated > 0 {
		fmt.Fprintf(out, "and %s, which no threshold refuses\n", count(study.Escalated, "escalation"))
	}
}

func printHistogram(out io.Writer, tier *review.Tier) {
	const width = 40
	if tier.Steps == 0 {
		return
	}
	fmt.Fprintf(out, "\nThe weakest judgment of each %s pick\n", tier.Name)
	tallest := slices.Max(tier.Histogram[:])
	for bin := slices.IndexFunc(tier.Histogram[:], func(n int) bool { return n > 0 }); bin < review.Bins; bin++ {
		n := tier.Histogram[bin]
		fmt.Fprintf(out, "%s %6d %s\n", binName(bin), n, strings.Repeat("█", (n*width+tallest-1)/tallest))
	}
}

func binName(bin int) string {
	return fmt.Sprintf("%.2f–%.2f", float64(bin)/review.Bins, float64(bin+1)/review.Bins)
}

func printChoices(out io.Writer, study *review.Study) {
	text := ""
	for bin, choices := range study.Operator {
		if choices.Made > 0 {
			text += binName(bin) + "  " + share(choices.Same, choices.Made) + "\n"
		}
	}
	if study.AfterEscalation > 0 {
		text += count(study.AfterEscalation, "choice") + " followed an escalation, where the model had no pick\n"
	}
	if text == "" {
		text = "no operator chose in these runs\n"
	}
	fmt.Fprint(out, "\nWhere an operator chose, how often that was the model's pick, by its weakest judgment\n", text)
}

// PrintChanges lists the steps whose verdict is not the recorded one.
func PrintChanges(out io.Writer, study *review.Study, under string) {
	fmt.Fprintf(out, "\nVerdicts that change under %s: %d\n", Line(under), study.Changed)
	for _, change := range study.Changes {
		fmt.Fprint(out, DescribeDifference(change.Path+", ", change.Step))
	}
	if more := study.Changed - len(study.Changes); more > 0 {
		fmt.Fprintf(out, "and %d more; `s1edge trace replay FILE --gate …` lists all of one run's\n", more)
	}
}
