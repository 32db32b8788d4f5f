package robotfile

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/driver"
)

// PaceNotes tell a person what a pace does, and above all what it cannot slow.
func (f *File) PaceNotes(pace driver.Pace) []string {
	if pace.Of(1) == 1 {
		return nil
	}
	var unpaced, timed []string
	for _, s := range f.Actions {
		for _, step := range s.Do {
			if o := step.Operation; step.Device != nil && o.Effect == driver.Moves && !o.Paced && !slices.Contains(unpaced, step.Name()) {
				unpaced = append(unpaced, step.Name())
			} else if o.Paced && o.Lasts > 0 && !slices.Contains(timed, step.Name()) {
				timed = append(timed, step.Name())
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
