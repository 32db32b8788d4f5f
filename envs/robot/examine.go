package robot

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
	"s1edge/runtime/checkup"
	"s1edge/runtime/env"
)

// An onlooker is a device of a robot that is ReadOnly. Whoever holds it can only read.
type onlooker struct{ driver.Device }

var errReadOnly = errors.New("it was opened only to be read")

func (onlooker) Enable(context.Context) error                  { return errReadOnly }
func (onlooker) Do(context.Context, string, driver.Args) error { return errReadOnly }
func (onlooker) Stop(context.Context) error                    { return errReadOnly }

// Examine checks the board, each device, the readings, the interlocks and the
// memory of a robot that is ReadOnly.
func (r *Robot) Examine(ctx context.Context) []checkup.Finding {
	board := r.examineBoard()
	findings, byDevice := []checkup.Finding{board}, make([][]checkup.Finding, len(r.links))
	if err := r.each(func(l *link) error {
		if !board.Failed() || len(l.parts) == 0 { // or it would only say the same
			byDevice[slices.Index(r.links, l)] = l.examine(ctx, r.simulated)
		}
		return nil
	}); err != nil {
		findings = append(findings, checkup.Of("driver", "", err))
	}
	now := r.Readings()
	for i, l := range r.links {
		if findings = append(findings, byDevice[i]...); l.usable() != nil {
			findings = append(findings, l.examineReadings(now.Readings)...)
		}
	}
	findings = append(findings, r.examineInterlocks(slices.ContainsFunc(findings, checkup.Finding.Failed))...)
	if doubt := r.memory.doubt(); doubt != "" {
		findings = append(findings, checkup.Of("memory", "", fmt.Errorf("it is unsure: %s; look at the robot, and run with --remember KEY=VALUE or --forget", doubt)))
	}
	return findings
}

// examineInterlocks blames none for a reading that has failed already.
func (r *Robot) examineInterlocks(afterFailure bool) (findings []checkup.Finding) {
	now := r.view()
	for _, interlock := range r.file.interlocks {
		if _, unknown := interlock.expr.Holds(now.value); unknown != nil && afterFailure {
			findings = append(findings, checkup.Warn("interlock", fmt.Sprintf("%s cannot be checked, since %v; put the failures above right first", interlock.name, unknown)))
			continue
		}
		err := interlock.expr.Require(now.value)
		if err != nil {
			err = fmt.Errorf("%s: %w%s", interlock.name, err, cmp.Or(now.advice(interlock.expr), "; put the robot right, or correct the condition"))
		}
		findings = append(findings, checkup.Of("interlock", interlock.name+" holds", err))
	}
	return findings
}

func (r *Robot) examineBoard() checkup.Finding {
	switch wired := slices.ContainsFunc(r.file.devices, func(d *device) bool { return len(d.parts) > 0 }); {
	case r.simulated:
		return checkup.Of("board", "emulated, like every device below, so this shows nothing about hardware", nil)
	case !wired:
		return checkup.Of("board", boards.Detect().Title+"; no device uses its pins", nil)
	}
	return checkup.Of("board", r.file.board.Title, boards.Check(r.file.board))
}

func (l *link) examine(ctx context.Context, simulated bool) (findings []checkup.Finding) {
	add := func(sound string, err error) { findings = append(findings, checkup.Of(l.name, sound, err)) }
	s, err := l.session(ctx, anySession)
	if l.Port != nil && !simulated {
		findings = examinePort(l.name, l.Port.Path, port.ByID, os.DirFS("/"), err)
	} else if err != nil {
		add("", err)
	}
	if err != nil {
		return findings
	}
	if examiner, has := s.Device.(onlooker).Device.(driver.Examiner); has {
		for _, part := range examiner.Examine(ctx) {
			add(part.Detail, part.Err)
		}
	}
	err = l.connect(ctx)
	switch said := slices.ContainsFunc(findings, checkup.Finding.Failed); {
	case err != nil && !said:
		add("", errors.New(strings.TrimPrefix(err.Error(), l.name+": ")))
	case err == nil && len(l.parts) > 0:
		add("reached on "+strings.Join(l.parts, ", "), nil)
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

func (l *link) examineReadings(all []env.Gauge) (findings []checkup.Finding) {
	const mostShown = 6
	device, limp := l.name, false
	var known []string
	for _, gauge := range all {
		switch name, own := strings.CutPrefix(gauge.Name, device+"."); {
		case !own:
		case gauge.Why != "" && l.Start != nil:
			limp = true
		case gauge.Why != "":
			findings = append(findings, checkup.Of(device, "", fmt.Errorf("%s; check its sensor, and its entry in the file", gauge.Why)))
		default:
			known = append(known, strings.TrimSpace(fmt.Sprintf("%s %.40s %s", name, gauge.Value, gauge.Unit)))
		}
	}
	if limp {
		findings = append(findings, checkup.Warn(device, fmt.Sprintf("it cannot tell where it is; put it at a pose by hand, and run with --remember %s=%s", l.startPose.key(), l.Start.Poses[0])))
	}
	if len(known) > mostShown {
		known = append(known[:mostShown], fmt.Sprintf("and %d more", len(known)-mostShown))
	}
	if len(known) > 0 {
		findings = append(findings, checkup.Of(device, "reads "+strings.Join(known, ", "), nil))
	}
	return findings
}
