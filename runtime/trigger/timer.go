package trigger

import (
	"errors"
	"time"
)

// longestJumpBack is how far back a clock may jump, and still fire nothing again. Past that it
// was simply wrong, and its schedule must not stay silent until it has caught up.
const longestJumpBack = 48 * time.Hour

var (
	errJumpedPast = errors.New("the clock jumped past its time")
	errJumpedBack = errors.New("the clock has gone back, and that time has come once already")
)

// A Timer follows one trigger. `every` and `for` go by the monotonic clock, and only `cron` by the time of day.
type Timer struct {
	Trigger

	due       time.Time // of Every, or of For; zero if there is none
	wasFalse  bool      // When was known not to hold, and has not been unknown since
	looked    time.Time // these three are on the wall
	dueOnWall time.Time
	reached   time.Time // the latest time of Cron that has come
}

// NewTimer starts one. No time of its Cron up to lastRun fires, in case the clock has gone back since.
func NewTimer(trigger Trigger, lastRun time.Time) *Timer {
	t := &Timer{Trigger: trigger, reached: onTheWall(lastRun)}
	if t.Every > 0 {
		t.due = time.Now().Add(t.Every)
	}
	return t
}

// Reached returns the lastRun to save at the time now, given the one before. A jump back does not lower it.
func Reached(lastRun, now time.Time) time.Time {
	if now = onTheWall(now); lastRun.After(now) && lastRun.Sub(now) < longestJumpBack {
		return lastRun
	}
	return now
}

// Poll reports whether the trigger's moment has come since the last call, and why it must not fire, if so.
// wall is the time of day, and is zero while the clock is not set.
func (t *Timer) Poll(wall time.Time) (come bool, skip error) {
	now := time.Now()
	switch {
	case t.Cron.schedule != nil:
		return t.pollCron(wall)
	case t.When != nil:
		holds, unknown := t.When()
		if unknown != nil || !holds {
			t.due = time.Time{}
		} else if t.wasFalse {
			t.due = now.Add(t.For)
		}
		t.wasFalse = unknown == nil && !holds
	}
	if t.due.IsZero() || now.Before(t.due) {
		return false, nil
	}
	if t.Every > 0 {
		t.due = t.due.Add((now.Sub(t.due)/t.Every + 1) * t.Every) // what was missed is not made up for
	} else {
		t.due = time.Time{}
	}
	return true, nil
}

func (t *Timer) pollCron(wall time.Time) (come bool, skip error) {
	if wall.IsZero() {
		t.dueOnWall = time.Time{}
		return false, nil
	}
	now, due := onTheWall(wall), t.dueOnWall
	come = !due.IsZero() && !now.Before(due)
	if come || due.IsZero() || now.Before(t.looked) {
		t.dueOnWall = t.Cron.schedule.Next(now)
	}
	switch t.looked = now; {
	case !come:
	case now.Sub(due) >= time.Minute:
		skip = errJumpedPast
	case !due.After(t.reached) && t.reached.Sub(due) < longestJumpBack:
		skip = errJumpedBack
	default:
		t.reached = due
	}
	return come, skip
}

// Next returns the time of day at which it is next due, or the zero time if that cannot be told.
func (t *Timer) Next(wall time.Time) time.Time {
	switch {
	case wall.IsZero():
	case !t.dueOnWall.IsZero():
		return in(wall.Location(), t.dueOnWall)
	case t.Every > 0:
		return wall.Add(time.Until(t.due))
	}
	return time.Time{}
}
