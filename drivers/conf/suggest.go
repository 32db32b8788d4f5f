package conf

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest words the fix for a name that is not one of known: the nearest
// name if one is near, and otherwise the choices.
func Suggest(name string, known []string) string {
	const longestName, mostListed = 200, 20
	if len(known) == 0 {
		return "there are none, so remove it"
	}
	nearest, least := "", max(2, utf8.RuneCountInString(name)/3)+1
	for _, candidate := range known {
		if len(name) > longestName || len(candidate) > longestName {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least && distance < utf8.RuneCountInString(candidate) {
			nearest, least = candidate, distance
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) > mostListed:
		return "use one of " + strings.Join(known[:mostListed], ", ") + ", …"
	}
	return "use one of " + strings.Join(known, ", ")
}
