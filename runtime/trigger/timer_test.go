package trigger_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"s1edge/runtime/trigger"
)

// firings polls every 20 s of a day, and lists when the schedule fired. jump moves the clock once, at noon.
func firings(t *testing.T, schedule, day string, jump time.Duration, lastRun time.Duration) string {
	t.Helper()
	berlin, _ := time.LoadLocation("Europe/Berlin")
	parsed, err := trigger.ParseCron(schedule)
	wall, dayErr := time.ParseInLocation(time.DateOnly, day, berlin)
	if err := errors.Join(err, dayErr); err != nil {
		t.Fatal(err)
	}
	timer, seen := trigger.NewTimer(trigger.Trigger{Cron: parsed}, wall.Add(lastRun)), []string{}
	for gone := time.Duration(0); gone < 22*time.Hour; gone, wall = gone+20*time.Second, wall.Add(20*time.Second) {
		if gone == 12*time.Hour {
			wall = wall.Add(jump)
		}
		if come, skip := timer.Poll(wall); come && skip == nil {
			seen = append(seen, wall.Format("15:04"))
		} else if come {
			seen = append(seen, "skipped")
		}
	}
	return strings.Join(seen, " ")
}

func TestNoChangeOfTheClockFiresTwiceOrInABurst(t *testing.T) {
	for name, c := range map[string]struct {
		schedule, day, want string
		jump, lastRun       time.Duration
	}{
		"a plain day":              {"30 2,11,13 * * *", "2026-06-01", "02:30 11:30 13:30", 0, 0},
		"into summer time":         {"*/20 2-3 * * *", "2026-03-29", "skipped 03:20 03:40", 0, 0},
		"out of summer time":       {"30 2,3 * * *", "2026-10-25", "02:30 skipped 03:30", 0, 0},
		"a jump forward":           {"0 13-16 * * *", "2026-06-01", "skipped 16:00", 3*time.Hour + 30*time.Minute, 0},
		"a jump back":              {"0 10,11,13 * * *", "2026-06-01", "10:00 11:00 skipped skipped 13:00", -3 * time.Hour, 0},
		"a clock that was wrong":   {"0 10,13 * * *", "2026-06-01", "10:00 13:00", -365 * 24 * time.Hour, 0},
		"a jump back over restart": {"0 7,9 * * *", "2026-06-01", "skipped 09:00", 0, 8 * time.Hour},
		"the day or the weekday":   {"0 7 15 * 1", "2026-06-01", "07:00", 0, 0},
	} {
		if got := firings(t, c.schedule, c.day, c.jump, c.lastRun); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestACronWaitsForTheClockToBeSet(t *testing.T) {
	everyMinute, _ := trigger.ParseCron("* * * * *")
	timer, set := trigger.NewTimer(trigger.Trigger{Cron: everyMinute}, time.Time{}), time.Date(2026, 6, 1, 7, 0, 30, 0, time.UTC)
	for i, wall := range []time.Time{{}, {}, set, set.Add(31 * time.Second)} {
		if come, _ := timer.Poll(wall); come != (i == 3) || timer.Next(wall).IsZero() != (i < 2) {
			t.Errorf("poll %d: %t, next at %s", i, come, timer.Next(wall))
		}
	}
}

func TestBadSchedulesAreRefused(t *testing.T) {
	for _, text := range []string{"", "TZ=UTC", "0 7 * *", "0 25 * * *", "0 0 30 2 *", "@every 1s", "0 0 7 * * *"} {
		if _, err := trigger.ParseCron(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestAWhenFiresOnlyAsItTurnsTrueAndHolds(t *testing.T) {
	// A letter a second: false, true or unknown. It must hold for one.
	for states, want := range map[string]int{"fttt": 1, "tttt": 0, "futt": 0, "fttutt": 1, "ftftf": 0, "ftutt": 0, "fttftt": 2} {
		synctest.Test(t, func(t *testing.T) {
			var state rune
			fired, timer := 0, trigger.NewTimer(trigger.Trigger{For: time.Second, When: func() (bool, error) {
				return state != 'f', map[rune]error{'u': errors.New("stale")}[state]
			}}, time.Time{})
			for _, state = range states {
				if come, _ := timer.Poll(time.Time{}); come {
					fired++
				}
				time.Sleep(time.Second)
			}
			if fired != want {
				t.Errorf("%s fired %d times, want %d", states, fired, want)
			}
		})
	}
}

func TestAnEveryKeepsItsBeatAndMakesUpForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timer := trigger.NewTimer(trigger.Trigger{Every: 10 * time.Minute}, time.Time{})
		for i, c := range []struct {
			minutes time.Duration
			want    bool
		}{{9, false}, {2, true}, {34, true}, {0, false}, {4, false}, {1, true}} {
			time.Sleep(c.minutes * time.Minute)
			if come, _ := timer.Poll(time.Time{}); come != c.want {
				t.Errorf("poll %d: %t", i, come)
			}
		}
	})
}
