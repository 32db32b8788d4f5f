package serial_test

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
)

// FuzzBoardOutput has the board say anything during a drive.
func FuzzBoardOutput(f *testing.F) {
	for _, seed := range []string{"OK\nSTOPPED\r\n", "RANGE 1e999\rBUMPER 7\n", "\xff\x00READY", "ERR \x1b[2J\n", "ERR \u202e\n", strings.Repeat("x", 5000)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.must(r.Do(t.Context(), "drive", speed(10)))
			r.sim.Noise(output)
			r.pass(100 * time.Millisecond)
			r.must(r.stop())
			r.wantCommands("STOP", "DRIVE 10", "STOP")
			if strings.ContainsFunc(r.fault(), func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("the fault %q is not safe to print", r.fault())
			}
		})
	})
}

// FuzzArguments checks that any arguments make one line with the declared fields, or none.
func FuzzArguments(f *testing.F) {
	f.Add(1.0, "hello")
	f.Add(1.0, "a\nHOME")
	f.Add(0.5, "a b")
	f.Fuzz(func(t *testing.T, row float64, text string) {
		withLiveRig(t, func(t *testing.T, r *rig) {
			err := r.Do(t.Context(), "show", driver.Args{
				"row": driver.Number(row), "text": driver.Text(text), "lit": driver.Flag(false), "font": driver.Text("big"),
			})
			r.pass(time.Millisecond)
			if err != nil {
				r.wantCommands("STOP")
			} else if lines := r.commands()[1:]; len(lines) != 1 || lines[0].Kind != serialsim.Operation || len(strings.Fields(lines[0].Text)) != 5 {
				t.Errorf("the board received %+v", lines)
			}
		})
	})
}
