// Package clock gives the local time of day as readings.
package clock

import (
	"context"
	"strings"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

// Spec is the clock's. It has nothing to configure.
func Spec() driver.Spec {
	const maxAge = 5 * time.Second
	var days []string
	for day := range 7 {
		days = append(days, nameOf(time.Weekday(day)))
	}
	return driver.Spec{
		Readings: []driver.Reading{
			{Name: "hour", Kind: driver.KindNumber, MaxAge: maxAge},
			{Name: "minute", Kind: driver.KindNumber, MaxAge: maxAge},
			{Name: "weekday", Kind: driver.KindText, OneOf: days, MaxAge: maxAge},
		},
		Stop:   "nothing, since it only tells the time",
		New:    func(host driver.Host) driver.Device { return clock{host} },
		Attach: func(conf.Node, *boardsim.Board, string) driver.Attachment { return clock{} },
	}
}

func nameOf(day time.Weekday) string { return strings.ToLower(day.String()) }

type clock struct{ host driver.Host }

func (c clock) Connect(ctx context.Context) error { return c.Refresh(ctx) }
func (c clock) Watch(ctx context.Context) error   { return poll.Every(ctx, time.Second, c.Refresh) }

func (c clock) Refresh(context.Context) error {
	now, set := c.host.Now()
	samples := []driver.Sample{
		{Name: "hour", Value: driver.Number(float64(now.Hour()))},
		{Name: "minute", Value: driver.Number(float64(now.Minute()))},
		{Name: "weekday", Value: driver.Text(nameOf(now.Weekday()))},
	}
	for i := 0; i < len(samples) && !set; i++ {
		samples[i].Unknown = "the clock has not been set; connect the board to a network with NTP, or fit a real-time clock"
	}
	c.host.Report(samples...)
	return nil
}

func (clock) Enable(context.Context) error                  { return nil }
func (clock) Do(context.Context, string, driver.Args) error { return nil } // it has no operation
func (clock) Stop(context.Context) error                    { return nil }
func (clock) World() string                                 { return "this computer's own time" }
