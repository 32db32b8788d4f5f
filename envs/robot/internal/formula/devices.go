package formula

import (
	"fmt"
	"regexp"
)

// OfChosenDevice matches ${NAME}.MEMBER, where the value of NAME names a device.
var OfChosenDevice = regexp.MustCompile(`\$\{ *([^{}. ]+) *\}\.([^ -/:-@[-^{-~]+)`)

// spellOutDevices turns each ${arm}.reading into a choice among the devices that arm can name, so that each is checked.
func (s Scope) spellOutDevices(text string) string {
	return OfChosenDevice.ReplaceAllStringFunc(text, func(written string) string {
		parts := OfChosenDevice.FindStringSubmatch(written)
		devices := s.Names[parts[1]].OneOf
		if len(devices) == 0 {
			return written
		}
		choice := ""
		for _, device := range devices[1:] {
			choice += fmt.Sprintf("%s == %q ? %s.%s : ", parts[1], device, device, parts[2])
		}
		return fmt.Sprintf("(%s%s.%s)", choice, devices[0], parts[2])
	})
}
