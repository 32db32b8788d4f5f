package grbl

import (
	"fmt"
	"regexp"
	"strings"
)

// others give their names in a banner, a boot log or the answer to $I.
var others = []string{"FluidNC", "grblHAL", "Grbl_ESP32", "Marlin", "Smoothie"}

var bannerVersion = regexp.MustCompile(`^Grbl (\d\.\d+[a-z]?)`)

// otherWords are neither noise nor a piece of one of GRBL's reports or messages.
var otherWords = regexp.MustCompile(`^[A-Za-z$][\w $*,.:=?!-]+$`)

// A firmware is one other than GRBL 1.1, with the line that gave it away.
type firmware struct {
	name, line string
	named      bool // if not, only its version is known
}

// recognise prefers a name to a version, since FluidNC's banner starts with "Grbl 3.7".
func (f *firmware) recognise(line string) {
	for _, name := range others {
		if !f.named && strings.Contains(strings.ToLower(line), strings.ToLower(name)) {
			*f = firmware{name, line, true}
		}
	}
	if found := bannerVersion.FindStringSubmatch(line); !f.named && found != nil && !strings.HasPrefix(found[1], "1.1") {
		*f = firmware{"GRBL " + found[1], line, false}
	}
}

// explain names the firmware in place of a failure's own advice, which is written for GRBL 1.1.
func (f firmware) explain(failure error) error {
	symptom, _, _ := strings.Cut(failure.Error(), "; ")
	return fmt.Errorf("it runs %s (it said %.80q), and %s; this driver and its stop are made for GRBL 1.1, so use a controller that runs that",
		f.name, f.line, symptom)
}
