package grblsim

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// An event is one line of a recording.
type event struct {
	MS       int
	Dir, Hex string
	Level    int
	X        *float64 `json:"x_mm_by_step_pin"`
}

// How far the emulator may be from the firmware.
const (
	timeSlack     = 80 * time.Millisecond
	positionSlack = 0.2 // mm
	feedSlack     = 80  // mm/min: the firmware reports the speed of steps that it has yet to make
)

func TestAgreesWithTheFirmwaresRecordings(t *testing.T) {
	folder := os.Getenv("S1EDGE_REFERENCE_DATA")
	if folder == "" {
		t.Skip("S1EDGE_REFERENCE_DATA is not set, so there are no recordings of GRBL to replay")
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "grbl", "*.jsonl")) // the pattern is sound
	if len(paths) == 0 {
		t.Fatalf("%s has no grbl/*.jsonl", folder)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var events []event
		for line := range bytes.Lines(data) {
			var e event
			if err := json.Unmarshal(line, &e); err != nil {
				t.Fatal(err)
			}
			events = append(events, e)
		}
		firstBoot := events[0].Dir == "rx"
		t.Run(filepath.Base(path), func(t *testing.T) {
			onBench(t, Config{BlankEEPROM: firstBoot}, func(b *bench) { b.replay(events, firstBoot) })
		})
	}
}

func (b *bench) replay(events []event, fromPowerUp bool) {
	if !fromPowerUp {
		b.send("", time.Second)
	}
	began := time.Now()
	var want []reply
	for _, e := range events {
		at := began.Add(time.Duration(e.MS) * time.Millisecond)
		data, err := hex.DecodeString(e.Hex)
		if err != nil {
			b.t.Fatal(err)
		}
		switch time.Sleep(time.Until(at)); {
		case e.Dir == "tx":
			b.write(string(data))
		case e.Dir == "rx":
			want = append(want, reply{at, string(data)})
		case e.Dir == "pin" && e.Level == 0:
			b.HitLimit()
		case e.X != nil && math.Abs(b.Position()[0]-*e.X) > positionSlack:
			b.t.Errorf("at %d ms x is %.3f, and was %.3f", e.MS, b.Position()[0], *e.X)
		}
	}
	time.Sleep(timeSlack)
	got := b.receive()
	if len(got) != len(want) {
		b.t.Fatalf("it said %d lines, and the firmware %d:\n%v\n%v", len(got), len(want), got, want)
	}
	for i, w := range want {
		if !alike(got[i].text, w.text) || got[i].at.Sub(w.at).Abs() > timeSlack {
			b.t.Errorf("it said %q at %s, and the firmware %q at %s", got[i].text, got[i].at.Sub(began), w.text, w.at.Sub(began))
		}
	}
}

var measured = regexp.MustCompile(`(MPos|FS):([-\d.]+)`)

// alike wants every byte the same, but for x and the feed.
func alike(got, want string) bool {
	if measured.ReplaceAllString(got, "$1") != measured.ReplaceAllString(want, "$1") {
		return false
	}
	gots := measured.FindAllStringSubmatch(got, -1)
	for i, field := range measured.FindAllStringSubmatch(want, -1) {
		a, _ := strconv.ParseFloat(gots[i][2], 64)
		b, _ := strconv.ParseFloat(field[2], 64)
		if math.Abs(a-b) > map[string]float64{"MPos": positionSlack, "FS": feedSlack}[field[1]] || strings.Contains(gots[i][2], ".") != strings.Contains(field[2], ".") {
			return false
		}
	}
	return true
}
