package device

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
)

// statementLasts is time enough to step back and shut a door.
const statementLasts = 3 * time.Minute

// A startPose is a person's word on where a device is that cannot tell. Unlike
// memory it is never saved, since a limp arm does not stay where it was left.
type startPose struct {
	*robotfile.Device
	said atomic.Pointer[statement]
}

// A statement is what a person has said, and until when it counts.
type statement struct {
	pose    string
	expires time.Time // zero for an emulator's, which nobody can nudge
}

func newStartPose(d *robotfile.Device, simulated bool) *startPose {
	p := &startPose{Device: d}
	if simulated && d.Start != nil {
		p.said.Store(&statement{pose: d.Start.Emulated(d.Sim)})
	}
	return p
}

func (p *startPose) key() string { return p.Name + ".pose" }

// take is the device's Host.StartPose.
func (p *startPose) take() (string, error) {
	again := ""
	if w := p.said.Swap(nil); w != nil && (w.expires.IsZero() || time.Now().Before(w.expires)) {
		return w.pose, nil
	} else if w != nil {
		again = fmt.Sprintf(" again, since that counts for only %g minutes", statementLasts.Minutes())
	}
	return "", ending.Because(ending.MemoryUnsure, "say which%s: run with `--remember %s=%s`, or give the command `remember %[2]s=%[3]s` (the poses are %s)",
		again, p.key(), p.Start.Poses[0], strings.Join(p.Start.Poses, ", "))
}

// void is for a fault, after which the device may be anywhere.
func (p *startPose) void() { p.said.Store(nil) }

// StartPoses returns the poses that a person can say a device is at, by the key that they say it under.
func (set *Set) StartPoses() map[string][]string {
	poses := map[string][]string{}
	for key, p := range set.startPoses() {
		poses[key] = p.Start.Poses
	}
	return poses
}

// startPoses returns those that a person can give, by their keys.
func (set *Set) startPoses() map[string]*startPose {
	poses := map[string]*startPose{}
	for _, c := range set.Connections {
		if c.Start != nil {
			poses[c.startPose.key()] = c.startPose
		}
	}
	return poses
}

// SplitStartPoses checks the starting poses among a person's corrections, and
// returns the other corrections. The poses count once confirm is called.
func (set *Set) SplitStartPoses(corrections action.Fields) (rest action.Fields, confirm func(), err error) {
	known, statements := set.startPoses(), map[*startPose]*statement{}
	for _, field := range corrections {
		switch p, pose := known[field.Name], field.Value.String(); {
		case p == nil:
			rest = append(rest, field)
		case !slices.Contains(p.Start.Poses, pose):
			return nil, nil, fmt.Errorf("%s has no pose %q; %s", p.Name, pose, conf.Suggest(pose, p.Start.Poses))
		default:
			statements[p] = &statement{pose, time.Now().Add(statementLasts)}
		}
	}
	return rest, func() {
		for p, w := range statements {
			p.said.Store(w)
		}
	}, nil
}
