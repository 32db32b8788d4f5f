package serial_test

import (
	"slices"
	"strings"
	"testing"
	"time"
)

const overcurrent = "E (5120) motor: overcurrent"

var espLog = []string{"error: ^ERR", `error: '^E \('`}

// answerOnce has the board say a line in place of its next answer to a command.
func (r *rig) answerOnce(command, line string) {
	r.at(command, func() {
		r.sim.DropNextReply()
		r.sim.Noise([]byte(line + "\r\n"))
	})
}

func (r *rig) values(name string) (values []string) {
	for _, report := range r.reported(name) {
		values = append(values, report.value)
	}
	return slices.Compact(values)
}

func TestAnErrorLineCountsHoweverItIsDressed(t *testing.T) {
	for _, line := range []string{
		"\x1b[0;31m" + overcurrent + "\x1b[0m",
		"\x1b[1;31mE\x1b[0m (5120) motor: overcurrent",
		"uart:~$ \x1b[8D\x1b[J" + overcurrent,
		"\xff\x00" + overcurrent,
		overcurrent + " at 90\xb0C",
		overcurrent + strings.Repeat(" 0x400d1234", 200),
	} {
		withLiveRig(t, func(_ *testing.T, r *rig) {
			r.sim.Noise([]byte(line + "\r\n"))
			r.pass(ms)
			r.wantFault(overcurrent)
		}, espLog...)
	}
}

func TestAnErrorCountsWhileAStepIsBeingEnded(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.must(r.Do(t.Context(), "drive", speed(10)))
		r.at("STOP", func() { r.sim.Noise([]byte(overcurrent + "\r\n")) })
		r.must(r.stop())
		r.wantFault(overcurrent)
	}, espLog...)
}

func TestColourHidesNoReplyReadingOrBanner(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.answerOnce("BEEP", "\x1b[32mOK\x1b[0m")
		r.must(r.do("beep"))
		r.answerOnce("RANGE?", "RANGE \x1b[1m7\x1b[0m")
		r.sim.Noise([]byte("\x1b[0;32mI (12) wifi: E (none)\r\n\x1b[0m\r\n"))
		r.pass(time.Second)
		if got := r.values("range"); !slices.Equal(got, []string{"200", "7", "200"}) {
			t.Errorf("the range was %q", got)
		}
		r.wantNoFault()
		r.sim.Noise([]byte("\x1b[0;32mREADY\x1b[0m\r\n"))
		r.pass(ms)
		r.wantFault(`has restarted (it said "READY")`)
	}, append(espLog, "banner: READY", "banner: ^READY$")...)
}

func TestAnAnswerWithNoValueIsUnknownUntilTheNextGoodOne(t *testing.T) {
	for name, edits := range map[string][]string{
		"two polls": nil, "one poll": {pollBumper, ""}, "unsolicited": {`send: "RANGE?", `, "", "every: 50ms, ", ""},
	} {
		t.Run(name, func(t *testing.T) {
			withLiveRig(t, func(t *testing.T, r *rig) {
				r.pass(time.Second)
				if name == "unsolicited" {
					r.sim.Noise([]byte("RANGE nan\r\n"))
				}
				r.answerOnce("RANGE?", "RANGE nan")
				r.pass(3 * time.Second)
				if got := r.values("range"); !slices.Equal(got, []string{"200", unknown, "200"}) {
					t.Errorf("the range was %q", got)
				}
				r.wantFresh("range", 100*ms)
				r.wantNoFault()
			}, edits...)
		})
	}
}

func TestABoardThatHasNoValueYetConnects(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.answerOnce("RANGE?", "RANGE nan")
		r.must(r.Connect(t.Context()))
		r.wantReading("range", unknown)
	})
}

func TestAReplyThatStartsLikeAReadingIsStillAReply(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.must(r.stop())
		if got := r.values("motor"); !slices.Equal(got, []string{"0"}) {
			t.Errorf("the reading was %q", got)
		}
	}, "^STOPPED", "^MOTOR STOPPED", pollBumper, "    motor: {match: '^MOTOR (\\d+)', max_age: 400ms}\n")
}

func TestASlowUnsolicitedReadingIsAwaited(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.Silence(true)
		r.must(r.Connect(t.Context()))
		r.wantReading("mode", awaited)
		go r.Watch(t.Context()) //nolint:errcheck // it ends with the test
		r.sim.Silence(false)
		r.pass(time.Second)
		r.wantReading("mode", "idle")
	}, append([]string{pollBumper, "    mode: {match: '^MODE (idle|busy)', type: text, max_age: 30s}\n"}, noPolls...)...)
}
