package filter

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model"
)

// A testFilter is a filter whose model gives each chunk the odds that judge does.
type testFilter struct {
	Filter
	events   []string
	requests []model.Request
}

func newDesk(judge func(chunk string) float64) *testFilter {
	d := &testFilter{}
	d.Keep = func(string) (string, error) { d.events = append(d.events, "keep"); return "/kept", nil }
	d.Ask = func(request model.Request) (model.Reply, error) {
		d.events, d.requests = append(d.events, "ask"), append(d.requests, request)
		answers := model.Answers{}
		for _, question := range request.Questions {
			answers[question.ID] = model.Answer{Type: model.Noul, Noul: new(judge(question.Instructions))}
		}
		return model.Reply{Answers: answers}, nil
	}
	return d
}

func stepOf(body string, room int) Step {
	return Step{State: model.State{Goal: "Mend it."}, Texts: []env.Text{{Name: "log", Body: body}}, Room: room}
}

// logOf has chunks of ten lines, with "chunk N;" on each.
func logOf(chunks int) string {
	var log strings.Builder
	for n := range chunks * 10 {
		fmt.Fprintf(&log, "%-199s\n", fmt.Sprintf("chunk %d;", n/10+1))
	}
	return log.String()
}

func odds(of map[string]float64) func(string) float64 {
	return func(chunk string) float64 {
		for mark, p := range of {
			if strings.Contains(chunk, mark) {
				return p
			}
		}
		return 0.1
	}
}

func TestAnyTextIsSplitWholeAndShownWithinItsRoom(t *testing.T) {
	for seed := range uint64(100) {
		dice := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range dice.IntN(60) {
			text.WriteString(strings.Repeat([]string{"a", "é", "語", "\"", "\x00", "<"}[dice.IntN(6)], dice.IntN(1<<dice.IntN(13))) + []string{"\n", "\r\n", ""}[dice.IntN(3)])
		}
		body, joined := text.String(), ""
		for _, chunk := range split(body) {
			part := chunk.of(body)
			length := utf8.RuneCountInString(part)
			if joined += part; length > env.ChunkLength || !utf8.ValidString(part) || joined != body && length < env.ChunkLength && !strings.HasSuffix(part, "\n") {
				t.Fatalf("seed %d: a chunk of %d characters ends %q", seed, length, part[max(0, len(part)-9):])
			}
		}
		room := 300 + dice.IntN(30_000)
		short, _ := Shorten(body, room)
		shown, record := newDesk(func(string) float64 { return dice.Float64() }).Show(stepOf(body, room))
		if joined != body || weight(short) > room || !utf8.ValidString(short) || record != nil && weight(shown[0].Value.String()) > room {
			t.Fatalf("seed %d: in a room of %d, %d and %d", seed, room, weight(short), weight(shown[0].Value.String()))
		}
	}
}

func TestOneChunkIsNeverFiltered(t *testing.T) {
	d, body := newDesk(odds(nil)), strings.Repeat("語", env.ChunkLength)
	if shown, record := d.Show(stepOf(body, 20_000)); shown[0].Value.String() != body || record != nil || len(d.events) > 0 {
		t.Errorf("%v, after %q", record, d.events)
	}
}

func TestChunksAboveAHalfAreKeptAndEachGapIsMarked(t *testing.T) {
	d, log := newDesk(odds(map[string]float64{"chunk 2;": 0.5, "chunk 3;": 0.51})), logOf(6)
	d.Acted(action.Call{Action: "dump"})
	shown, record := d.Show(stepOf(log, 20_000))
	if want := marker(4000, "/kept") + log[4000:6000] + marker(6000, "/kept"); shown[0].Value.String() != want {
		t.Errorf("shown: %s", shown[0].Value)
	}
	if judged := record.Texts[0].Judged; len(judged) != 6 || judged[1].Probability != 0.5 || judged[1].Kept || !judged[2].Kept || judged[2].Offset != 4000 {
		t.Errorf("%+v", record)
	}
	if state := d.requests[0].State; state.Goal != "Mend it." || !strings.Contains(state.History[0], "dump") {
		t.Errorf("asked on %+v", state)
	}
	if _, again := d.Show(stepOf(log, 20_000)); !again.Reused || fmt.Sprint(d.events) != "[keep ask]" {
		t.Errorf("%q", d.events)
	}
}

func TestTheLikeliestAreKeptWhenNotAllFit(t *testing.T) {
	shown, _ := newDesk(odds(map[string]float64{"chunk 1;": 0.7, "chunk 2;": 0.9, "chunk 3;": 0.6})).Show(stepOf(logOf(3), 3000))
	if text := shown[0].Value.String(); strings.Count(text, "chunk") != 10 || !strings.Contains(text, "chunk 2;") {
		t.Errorf("shown: %s", text)
	}
}

func TestAFilterThatFailsShowsBothEnds(t *testing.T) {
	for name, sabotage := range map[string]func(*testFilter){
		"no credit": func(d *testFilter) {
			d.Ask = func(model.Request) (model.Reply, error) { return model.Reply{}, errors.New("no credit") }
		},
		"is missing": func(d *testFilter) { d.Ask = func(model.Request) (model.Reply, error) { return model.Reply{}, nil } },
		"disk full":  func(d *testFilter) { d.Keep = func(string) (string, error) { return "", errors.New("disk full") } },
	} {
		d := newDesk(odds(nil))
		sabotage(d)
		shown, record := d.Show(stepOf(logOf(500), 10_000))
		text := shown[0].Value.String()
		if !strings.Contains(record.Error, name) || len(text) > 10_000 || !strings.HasPrefix(text, "chunk 1;") || !strings.Contains(text, "chunk 500;") || !strings.Contains(text, "left out") {
			t.Errorf("%s: %d bytes, with %q", name, len(text), record.Error)
		}
	}
}

func TestEveryChunkOfALongTextCanBeReadBack(t *testing.T) {
	const chunks = 100
	d, step, read := newDesk(odds(nil)), stepOf(logOf(chunks), 20_000), map[action.Value]bool{}
	for d.Show(step); ; {
		offer, open := d.Offer(action.MaxOptions)
		if !open {
			break
		}
		id := offer.Params[0].Options[0].Value
		result := d.Read(action.Call{Params: action.Fields{{Name: "chunk", Value: id}}})
		shown, _ := d.Show(step)
		back := shown.Get(action.ReadOutput).String()
		if !result.OK || read[id] || len(offer.Params[0].Options) > action.MaxOptions || len(back) > 7000 ||
			strings.Count(back, "chunk "+strings.TrimPrefix(id.String(), "log_")+";") != 10 {
			t.Fatalf("%s: %+v shows %.200s", id, result, back)
		}
		read[id] = true
	}
	if len(read) != chunks || len(d.requests) != 1 || len(d.requests[0].Questions) != action.MaxQuestions {
		t.Errorf("%d chunks were read, after %d requests", len(read), len(d.requests))
	}
}
