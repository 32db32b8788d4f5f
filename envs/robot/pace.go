package robot

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/driver"
)

func (r *Robot) slows(c command) bool { return c.operation.Paced && r.linkOf(c.device).pace.Of(1) < 1 }

// paceNotes tell a person what a pace does, and above all what it cannot slow.
func (f *File) paceNotes(pace driver.Pace) []string {
	if pace.Of(1) == 1 {
		return nil
	}
	var unpaced, timed []string
	for _, s := range f.skills {
		for _, step := range s.steps {
			if o := step.operation; step.device != nil && o.Effect == driver.Moves && !o.Paced && !slices.Contains(unpaced, step.name()) {
				unpaced = append(unpaced, step.name())
			} else if o.Paced && o.Lasts > 0 && !slices.Contains(timed, step.name()) {
				timed = append(timed, step.name())
			}
		}
	}
	notes := []string{fmt.Sprintf("motion is at %.4g%% of its speed", pace.Of(100))}
	if len(unpaced) > 0 {
		notes = append(notes, "these cannot be slowed, and run at FULL SPEED: "+strings.Join(unpaced, ", "))
	}
	if len(timed) > 0 {
		notes = append(notes, "these last no longer than before, and so go less far: "+strings.Join(timed, ", "))
	}
	return notes
}
