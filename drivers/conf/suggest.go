package conf

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest words the fix for a name that is not one of known: the nearest
// name if one is near, and otherwise the choices.
func Suggest(name string, known []string) string {
	const mostListed = 24
	switch near := nearest(name, known); {
	case len(known) == 0:
		return "there are none, so remove it"
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) > mostListed:
		return "use one of " + strings.Join(known[:mostListed], ", ") + ", …"
	}
	return "use one of " + strings.Join(known, ", ")
}

// nearest returns the known name that name is most likely a typo for, or "".
func nearest(name string, known []string) string {
	if _, err := strconv.ParseFloat(name, 64); err == nil {
		return "" // 80 is no likelier than 30 to be what 50 meant
	}
	// Pairs of letters to compare: enough for hundreds of ordinary names.
	effort := 100_000
	best, least := "", max(2, utf8.RuneCountInString(name)/3)+1
	for _, candidate := range known {
		if effort -= (len(name) + 5) * (len(candidate) + 5); effort < 0 {
			break
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < least && distance < utf8.RuneCountInString(candidate) {
			best, least = candidate, distance
		}
	}
	return best
}
