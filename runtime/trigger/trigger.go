// Package trigger works out when a task is due. It starts nothing, and does no I/O.
package trigger

import (
	"errors"
	"strings"
	"time"

	"s1edge/runtime/action"

	"github.com/netresearch/go-cron"
)

// A Trigger names a task, and has one of Every, Cron, When and OnStart.
type Trigger struct {
	Name, Task string
	Params     action.Fields // of the task
	Rule       string        // as people read it

	Every   time.Duration
	Cron    Cron
	When    func() (holds bool, unknown error)
	For     time.Duration // that When must hold
	OnStart bool

	Retry Retry
}

// Retry says how a task is started again when only its model has failed.
type Retry struct {
	After  time.Duration
	Times  int
	Midway bool // even if it had executed an action
}

// A Cron is a list of times on the wall clock. The zero one is empty.
type Cron struct{ schedule cron.Schedule }

// ParseCron reads the five fields of a crontab.
func ParseCron(text string) (Cron, error) {
	if strings.Contains(text, "TZ=") {
		return Cron{}, errors.New("it is in this computer's time zone, and takes no other")
	}
	schedule, err := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom).Parse(text)
	if err == nil && schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		err = errors.New("that day never comes")
	}
	return Cron{schedule}, err
}

// Next returns its first time after now, or the zero time.
func (c Cron) Next(now time.Time) time.Time {
	if c.schedule == nil {
		return time.Time{}
	}
	return in(now.Location(), c.schedule.Next(onTheWall(now)))
}

// onTheWall returns what the clock shows, as if that were UTC. A change to or from summer time is then one more jump.
func onTheWall(t time.Time) time.Time { return in(time.UTC, t) }

func in(zone *time.Location, t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
