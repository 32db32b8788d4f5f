package feetech

import (
	"context"
	"math"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/internal/poll"
)

// idlePeriod is the time between polls while nothing else reads the servos.
const idlePeriod = 100 * time.Millisecond

// policyPeriod takes its place while a policy is connected, which is promised the joints at 30 Hz.
const policyPeriod = 20 * time.Millisecond

// Watch polls whenever the readings are not already being kept fresh by a move.
func (a *arm) Watch(ctx context.Context) error {
	period := idlePeriod
	if a.following != nil {
		period = policyPeriod
	}
	err := poll.Every(ctx, period, func(ctx context.Context) error {
		if err := a.bus.Use(ctx, a.pollIdle); poll.PortLost(err) {
			return err
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// pollIdle is one round of Watch. What it finds wrong with the arm goes to the host.
func (a *arm) pollIdle(tx *bus.Transaction) error {
	var err error
	due := idlePeriod / 2
	if a.following != nil && a.host.Policy.Connected() {
		due = motion.Period // so a move's own polls are enough
	}
	if time.Since(a.polledAt) >= due {
		err = a.poll(tx)
	}
	switch {
	case tx.Interrupted() || poll.PortLost(err):
		return err
	case err != nil:
		a.reportFault(err)
	default:
		a.reportFault(a.diagnose())
	}
	return nil
}

// Refresh fails only if it cannot read. An ailing servo goes to the host as a
// fault, so that a stopped arm can still be observed.
func (a *arm) Refresh(ctx context.Context) error {
	return a.bus.Use(ctx, func(tx *bus.Transaction) error {
		if err := a.poll(tx); err != nil {
			return err
		}
		a.reportFault(a.diagnose())
		return nil
	})
}

func (a *arm) poll(tx *bus.Transaction) error {
	if err := a.readAll(tx, sts.State); err != nil {
		return err
	}
	a.report()
	return nil
}

// reportFault tells the host of a fault once, not at every poll while it lasts.
func (a *arm) reportFault(fault error) {
	switch {
	case fault == nil:
		a.lastFault = ""
	case fault.Error() != a.lastFault:
		a.lastFault = fault.Error()
		a.host.Fault(fault)
	}
}

// report publishes the readings. Every servo must have just been read.
func (a *arm) report() {
	tenths := func(name string, value float64) driver.Sample {
		return driver.Sample{Name: name, Value: driver.Number(float64(int(math.Round(value*10))) / 10)} // an int has no -0
	}
	var samples []driver.Sample
	hottest, lowest := 0, math.MaxInt
	for _, s := range a.servos {
		hottest, lowest = max(hottest, s.table.Get(sts.Temperature)), min(lowest, s.table.Get(sts.Voltage))
		samples = append(samples, tenths(s.name+"_angle", float64(s.angle())), tenths(s.name+"_load", float64(s.load())))
	}
	samples = append(samples,
		tenths("temperature", float64(hottest)), tenths("voltage", float64(lowest)/10),
		driver.Sample{Name: "pose", Value: driver.Text(a.poses.At(a.here(), a.poseNames, a.limits.Tolerance))})
	if a.model != nil {
		tool := a.model.Forward(a.model.Angles(a.here()))
		samples = append(samples, tenths("x", float64(tool.X)), tenths("y", float64(tool.Y)), tenths("z", float64(tool.Z)), tenths("pitch", float64(tool.Pitch)))
	}
	if a.jaws != nil {
		samples = append(samples, driver.Sample{Name: "holding", Value: driver.Flag(a.holding())})
	}
	if a.following != nil {
		a.publish()
	}
	a.polledAt = time.Now()
	a.host.Report(samples...)
}
