// Package commission is what a person does to a robot before its first task: examine it, and teach it places.
package commission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/envs/robot/internal/device"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/checkup"
	"s1edge/runtime/env"
)

// Examine checks the board, each device, the readings and the interlocks of a robot that is ReadOnly.
func Examine(ctx context.Context, file *robotfile.File, devices *device.Set, view func() *readings.View) []checkup.Finding {
	board := examineBoard(file, devices.Simulated)
	findings, byDevice := []checkup.Finding{board}, make([][]checkup.Finding, len(devices.Connections))
	if err := devices.Each(func(c *device.Connection) error {
		if !board.Failed() || len(c.Parts) == 0 { // or it would only say the same
			byDevice[slices.Index(devices.Connections, c)] = examineDevice(ctx, c, devices.Simulated)
		}
		return nil
	}); err != nil {
		findings = append(findings, checkup.Of("driver", "", err))
	}
	now := view().Gauges()
	for i, c := range devices.Connections {
		if findings = append(findings, byDevice[i]...); c.Connected() {
			findings = append(findings, examineReadings(c.Device, now.Readings)...)
		}
	}
	return slices.Concat(findings, examineFrames(file), examineMotionOverMQTT(file), examineInterlocks(file, view(), slices.ContainsFunc(findings, checkup.Finding.Failed)))
}

// examineInterlocks blames none for a reading that has failed already.
func examineInterlocks(file *robotfile.File, now *readings.View, afterFailure bool) (findings []checkup.Finding) {
	for _, interlock := range file.Interlocks {
		if _, unknown := interlock.Expr.Holds(now.Value); unknown != nil && afterFailure {
			findings = append(findings, checkup.Warn("interlock", fmt.Sprintf("%s cannot be checked, since %v; put the failures above right first", interlock.Name, unknown)))
			continue
		}
		err := interlock.Expr.Require(now.Value)
		if err != nil {
			err = fmt.Errorf("%s: %w%s", interlock.Name, err, cmp.Or(now.Advice(interlock.Expr), "; put the robot right, or correct the condition"))
		}
		findings = append(findings, checkup.Of("interlock", interlock.Name+" holds", err))
	}
	return findings
}

func examineBoard(file *robotfile.File, simulated bool) checkup.Finding {
	switch wired := slices.ContainsFunc(file.Devices, func(d *robotfile.Device) bool { return len(d.Parts) > 0 }); {
	case simulated:
		return checkup.Of("board", "emulated, like every device below, so this shows nothing about hardware", nil)
	case !wired:
		return checkup.Of("board", boards.Detect().Title+"; no device uses its pins", nil)
	}
	return checkup.Of("board", file.Board.Title, boards.Check(file.Board))
}

func examineDevice(ctx context.Context, c *device.Connection, simulated bool) (findings []checkup.Finding) {
	add := func(detail string, err error) { findings = append(findings, checkup.Of(c.Name, detail, err)) }
	parts, err := c.Examine(ctx)
	switch {
	case c.Port != nil && !simulated && c.Port.IsSerial():
		findings = examinePort(c.Name, c.Port.Path, port.ByID, os.DirFS("/"), err)
	case c.Port != nil && !simulated:
		add(c.Port.Path+" is open", err)
	case err != nil:
		add("", err)
	}
	if c.Port != nil && c.Port.IsNetwork() && slices.ContainsFunc(c.Operations, func(o driver.Operation) bool { return o.Effect == driver.Moves }) {
		findings = append(findings, checkup.Warn(c.Name, "it moves, and is reached over a network; if that fails, only a watchdog in the device can stop it, so give it one"))
	}
	if err != nil {
		return findings
	}
	for _, part := range parts {
		add(part.Detail, part.Err)
	}
	err = c.Connect(ctx)
	switch said := slices.ContainsFunc(findings, checkup.Finding.Failed); {
	case err != nil && !said:
		add("", errors.New(strings.TrimPrefix(err.Error(), c.Name+": ")))
	case err == nil && len(c.Parts) > 0:
		add("reached on "+strings.Join(c.Parts, ", "), nil)
	}
	return findings
}

// examinePort says how the opening of a port went, and what else it could be called.
func examinePort(device, path, byID string, system fs.FS, opening error) []checkup.Finding {
	_, present := port.Identity(path)
	if opening != nil && !present && len(port.Named(byID)) > 0 {
		opening = fmt.Errorf("%w; plugged in now: %s", opening, strings.Join(port.Named(byID), ", "))
	}
	findings := []checkup.Finding{checkup.Of(device, path+" is open", opening)}
	if opening != nil && !present {
		for _, problem := range port.Portless(system) {
			findings = append(findings, checkup.Of(device, "", problem))
		}
	}
	if stable := port.StableName(byID, path); stable != "" {
		findings = append(findings, checkup.Warn(device, fmt.Sprintf("%s may be another device after a replug; write `port: %s`", path, stable)))
	}
	return findings
}

func examineReadings(d *robotfile.Device, all []env.Gauge) (findings []checkup.Finding) {
	const mostShown = 6
	device, limp := d.Name, false
	var known []string
	for _, gauge := range all {
		switch name, own := strings.CutPrefix(gauge.Name, device+"."); {
		case !own:
		case gauge.Why != "" && d.Start != nil:
			limp = true
		case gauge.Why != "":
			findings = append(findings, checkup.Of(device, "", fmt.Errorf("%s; check its sensor, and its entry in the file", gauge.Why)))
		default:
			known = append(known, strings.TrimSpace(fmt.Sprintf("%s %.40s %s", name, gauge.Value, gauge.Unit)))
		}
	}
	if limp {
		findings = append(findings, checkup.Warn(device, fmt.Sprintf("it cannot tell where it is; put it at a pose by hand, and run with --remember %s=%s", device+".pose", d.Start.Poses[0])))
	}
	if len(known) > mostShown {
		known = append(known[:mostShown], fmt.Sprintf("and %d more", len(known)-mostShown))
	}
	if len(known) > 0 {
		findings = append(findings, checkup.Of(device, "reads "+strings.Join(known, ", "), nil))
	}
	return findings
}
