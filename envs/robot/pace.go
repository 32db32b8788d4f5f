package robot

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/driver"
)

// paceNotes tell a person what a pace does, and above all what it cannot slow.
func (f *File) paceNotes(pace driver.Pace) []string {
	if pace.Of(1) == 1 {
		return nil
	}
	var unpaced []string
	for _, s := range f.skills {
		for _, step := range s.steps {
			if o := step.operation; step.device != nil && o.Effect == driver.Moves && !o.Paced && !slices.Contains(unpaced, step.name()) {
				unpaced = append(unpaced, step.name())
			}
		}
	}
	notes := []string{fmt.Sprintf("motion is at %.4g%% of its speed", pace.Of(100))}
	if len(unpaced) > 0 {
		notes = append(notes, "these cannot be slowed, and run at FULL SPEED: "+strings.Join(unpaced, ", "))
	}
	return notes
}
