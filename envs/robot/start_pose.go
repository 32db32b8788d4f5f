package robot

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
)

// wordLasts is time enough to step back and shut a door.
const wordLasts = 3 * time.Minute

// A startPose is a person's word on where a device is that cannot tell. Unlike
// memory it is never saved, since a limp arm does not stay where it was left.
type startPose struct {
	*device
	word atomic.Pointer[word]
}

type word struct {
	pose    string
	expires time.Time // zero for an emulator's, which nobody can nudge
}

func newStartPose(d *device, simulated bool) *startPose {
	p := &startPose{device: d}
	if simulated && d.Start != nil {
		p.word.Store(&word{pose: d.Start.Emulated(d.sim)})
	}
	return p
}

func (p *startPose) key() string { return p.name + ".pose" }

// take is the device's Host.StartPose.
func (p *startPose) take() (string, error) {
	again := ""
	if w := p.word.Swap(nil); w != nil && (w.expires.IsZero() || time.Now().Before(w.expires)) {
		return w.pose, nil
	} else if w != nil {
		again = fmt.Sprintf(" again, since that counts for only %g minutes", wordLasts.Minutes())
	}
	return "", ending.Because(ending.MemoryUnsure, "say which%s: run with `--remember %s=%s`, or give the command `remember %[2]s=%[3]s` (the poses are %s)",
		again, p.key(), p.Start.Poses[0], strings.Join(p.Start.Poses, ", "))
}

// void is for a fault, after which the device may be anywhere.
func (p *startPose) void() { p.word.Store(nil) }

// startPoses returns those that a person can give, by their keys.
func (r *Robot) startPoses() map[string]*startPose {
	poses := map[string]*startPose{}
	for _, l := range r.links {
		if l.Start != nil {
			poses[l.startPose.key()] = l.startPose
		}
	}
	return poses
}

// splitStartPoses checks the starting poses among a person's corrections, and
// returns the other corrections. The poses count once confirm is called.
func (r *Robot) splitStartPoses(corrections action.Fields) (rest action.Fields, confirm func(), err error) {
	known, words := r.startPoses(), map[*startPose]*word{}
	for _, field := range corrections {
		switch p, pose := known[field.Name], field.Value.String(); {
		case p == nil:
			rest = append(rest, field)
		case !slices.Contains(p.Start.Poses, pose):
			return nil, nil, fmt.Errorf("%s has no pose %q; %s", p.name, pose, conf.Suggest(pose, p.Start.Poses))
		default:
			words[p] = &word{pose, time.Now().Add(wordLasts)}
		}
	}
	return rest, func() {
		for p, w := range words {
			p.word.Store(w)
		}
	}, nil
}
