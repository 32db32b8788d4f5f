package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// PrintTraces lists runs, one to a line.
func PrintTraces(out io.Writer, runs []trace.Summary) error {
	table := newTable(out)
	fmt.Fprintln(table, "RUN\tSTARTED\tROBOT\tSTEPS\tENDING\tGOAL")
	for _, run := range runs {
		robot, steps, end := run.Header.Robot, "-", "no end: running, or cut short"
		if run.Header.Simulated {
			robot += " (sim)"
		}
		if run.End != nil {
			steps, end = fmt.Sprint(run.End.Steps), fmt.Sprintf("%s (%s)", run.End.Status, run.End.Reason)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", Line(run.Header.Run), run.Header.Time.Local().Format(time.DateTime),
			Line(robot), steps, Line(end), Line(clip(run.Header.Goal, 60)))
	}
	return table.Flush()
}

// AllSteps is for ShowTrace.
const AllSteps = -1

// ShowTrace prints a run down to each distribution. Given one step, it prints
// that alone, with its long texts whole.
func ShowTrace(w io.Writer, records *trace.Reader, only int) error {
	out := bufio.NewWriter(w)
	defer out.Flush()
	fmt.Fprint(out, field("run", records.Header.Run+", "+records.Header.Time.Local().Format(time.DateTime)), describe(records.Header))
	ended, found := false, only == AllSteps
	err := records.Each(func(record trace.Record) error {
		step, details := detailsOf(record, records.Path, only != AllSteps)
		if _, ended = record.(*trace.End); only != AllSteps && only != step {
			return nil
		}
		found = true
		_, err := out.WriteString(describe(record) + details)
		return err
	})
	switch {
	case err != nil:
		return err
	case !found && only < records.Dropped:
		return fmt.Errorf("step %d is gone, since a long run keeps only its latest steps; these begin at %d", only, records.Dropped)
	case !found:
		return fmt.Errorf("this run has no step %d; leave out --step to see them all", only)
	}
	if fmt.Fprint(out, CutNote(records)); !ended {
		fmt.Fprint(out, field("note", "the trace has no end: the run is still going, or it was cut off with its sentinel"))
	}
	return nil
}

// CutNote says what a trace that has been read lacks, at either end.
func CutNote(records *trace.Reader) (note string) {
	if records.Dropped > 0 {
		note = field("note", "a long run keeps only its latest steps, and "+records.Path+" lacks its first "+count(records.Dropped, "step"))
	}
	if records.Cut {
		note += field("note", "the last line of "+records.Path+" is cut short, as by a crash, and is left out")
	}
	return note
}

const indent = "   "

// detailsOf returns a record's step, and what a live run does not print of it.
func detailsOf(record trace.Record, path string, whole bool) (step int, text string) {
	switch record := record.(type) {
	case *trace.Decision:
		return record.Step, describeAsked(&record.Asked, path, whole) + rows(indent, "verdict", fmt.Sprintf("%s (%s)", record.Verdict, record.Risk))
	case *trace.Unanswered:
		return record.Step, describeAsked(&record.Asked, path, whole) + rows(indent, "error", record.Error)
	case *trace.Result:
		return record.Step, ""
	case *trace.Stop:
		if record.Waiting {
			return AllSteps, field("waiting", record.Detail) + "\n"
		} else if !record.Confirmed {
			return AllSteps, alarm(record)
		}
	}
	return AllSteps, ""
}

func describeAsked(asked *trace.Asked, path string, whole bool) string {
	var facts, images, withheld, cuts []string
	for _, image := range asked.Images {
		file := trace.ImagePath(path, image.SHA256)
		if _, err := os.Stat(file); err != nil {
			file = "not kept"
		}
		images = append(images, fmt.Sprintf("%s, %.0f ms old: %s", image.Name, image.AgeMS, file))
	}
	for _, fact := range asked.State.Observation {
		if whole {
			facts = append(facts, strings.Split(describeFact(fact), "\n")...)
		} else {
			facts = append(facts, fact.Name+": "+clip(fact.Value.String(), 200))
		}
	}
	for _, w := range asked.Withheld {
		call := action.Call{Action: w.Action}
		if w.Param != "" {
			call.Params = action.Fields{{Name: w.Param, Value: w.Value}}
		}
		withheld = append(withheld, call.String()+": "+w.Why)
	}
	for _, cut := range asked.Cuts {
		cuts = append(cuts, fmt.Sprintf("%d %s of %s", cut.Dropped, cut.Unit, cut.Of))
	}
	text := rows(indent, "facts", facts...) + rows(indent, "images", images...) + rows(indent, "withheld", withheld...) + rows(indent, "cut", cuts...) +
		rows(indent, "filter", describeFiltering(asked.Filter)...)
	if whole {
		text += rows(indent, "history", asked.State.History...)
	}
	for _, question := range asked.Questions {
		if answer, answered := asked.Answers[question.ID]; answered {
			text += rows(indent, "asked", append([]string{question.ID}, distribution(question, answer)...)...)
		}
	}
	return text
}

func distribution(question model.Question, answer model.Answer) (lines []string) {
	if answer.Noul != nil {
		return []string{oddsLine(*answer.Noul, "yes")}
	}
	for _, option := range question.Criteria {
		name := option.Name
		if question.Type == model.Score {
			name = option.Description
		}
		lines = append(lines, oddsLine(answer.Probabilities[option.Name], name))
	}
	if answer.Confidence != nil {
		lines = append(lines, probability(*answer.Confidence)+" confidence")
	}
	return lines
}

func describeFiltering(filtering *trace.Filtering) (lines []string) {
	if filtering == nil {
		return nil
	}
	if filtering.Error != "" {
		lines = append(lines, "failed, so both ends were shown: "+filtering.Error)
	}
	for _, text := range filtering.Texts {
		lines = append(lines, fmt.Sprintf("%s: %d bytes in %d chunks, %d judged; whole in %s", text.Name, text.Bytes, text.Chunks, len(text.Judged), text.Path))
		for some := range slices.Chunk(text.Judged, 8) {
			line := ""
			for _, chunk := range some {
				line += fmt.Sprintf("%4d: %s%s", chunk.Number, probability(chunk.Probability), map[bool]string{true: " kept"}[chunk.Kept])
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// clip puts text on one line of about longest characters.
func clip(text string, longest int) string {
	short := fmt.Sprintf("%.*s", longest, text)
	if len(short) < len(text) {
		short += "…"
	}
	return strings.Join(strings.Fields(short), " ")
}
