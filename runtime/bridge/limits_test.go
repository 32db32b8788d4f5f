package bridge

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func wantAdmission(t *testing.T, l *limiter, robot string, now time.Time, refusal string) {
	t.Helper()
	if err := l.admit(robot, now); (err == nil) != (refusal == "") || err != nil && !strings.HasSuffix(err.Error(), refusal) {
		t.Fatalf("%s: got %v, want %q", robot, err, refusal)
	}
}

func TestConcurrencyIsBoundedForEachAndForAll(t *testing.T) {
	l, now := newLimiter(Limits{RobotConcurrency: 2, RobotRate: 1, RobotBurst: 3, Concurrency: 3, Robots: 9}), time.Now()
	wantAdmission(t, l, "a", now, "")
	wantAdmission(t, l, "a", now, "")
	wantAdmission(t, l, "a", now, "--robot-concurrency")
	wantAdmission(t, l, "b", now, "")
	wantAdmission(t, l, "c", now, "--concurrency")
	l.release("a")
	wantAdmission(t, l, "a", now, "") // the refusal took nothing from its burst
}

func TestARobotMayBurstAndThenKeepsToItsRate(t *testing.T) {
	l, now := newLimiter(Limits{RobotConcurrency: 9, RobotRate: 2, RobotBurst: 3, Concurrency: 9, Robots: 9}), time.Now()
	for range 3 {
		wantAdmission(t, l, "a", now, "")
	}
	wantAdmission(t, l, "a", now, "--robot-rate")
	wantAdmission(t, l, "b", now, "")
	wantAdmission(t, l, "a", now.Add(500*time.Millisecond), "")
	wantAdmission(t, l, "a", now.Add(500*time.Millisecond), "--robot-rate")
}

func TestOnlyRestedRobotsAreForgotten(t *testing.T) {
	l, now := newLimiter(Limits{RobotConcurrency: 1, RobotRate: 0.1, RobotBurst: 1, Concurrency: 9, Robots: 2}), time.Now()
	wantAdmission(t, l, "busy", now, "")
	wantAdmission(t, l, "spent", now, "")
	l.release("spent")
	wantAdmission(t, l, "new", now.Add(5*time.Second), "--robots")
	wantAdmission(t, l, "new", now.Add(time.Minute), "")
	wantAdmission(t, l, "busy", now.Add(time.Minute), "--robot-concurrency")
	if len(l.robots) != 2 {
		t.Errorf("%d names are kept", len(l.robots))
	}
}

func TestLimitsMustAllowSomething(t *testing.T) {
	for _, limits := range []Limits{
		{0, 1, 1, 1, 1}, {1, 0, 1, 1, 1}, {1, math.NaN(), 1, 1, 1}, {1, math.Inf(1), 1, 1, 1}, {1, 1, 0, 1, 1}, {1, 1, 1, -1, 1}, {1, 1, 1, 1, 0},
	} {
		if limits.check() == nil {
			t.Errorf("%+v passes", limits)
		}
	}
}

func TestTheLogCountsRepeatsAndQuotesNames(t *testing.T) {
	var lines []string
	log, now := newThrottledLog(func(label, text string) { lines = append(lines, label+" "+text) }), time.Now()
	for range 100 {
		log.printThrottled(now, "refused", "a\n", "too fast")
	}
	log.printThrottled(now, "late", "b", "too slow")
	log.printThrottled(now.Add(quietTime), "refused", "c", "too fast")
	log.close()
	log.print("ready", "after the end")
	want := []string{`refused robot "a\n": too fast`, `late robot "b": too slow`, `refused robot "c": too fast (and 99 more since the last such line)`}
	if !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}
