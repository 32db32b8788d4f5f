package conf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// Text reads any single value as it was written.
func (n Node) Text() string {
	text, _ := n.scalar("text")
	return text
}

func (n Node) scalar(want string) (string, bool) {
	switch {
	case !n.Exists():
		return "", false
	case n.yaml.Kind != yaml.ScalarNode:
		n.Errorf(`%s must be %s, not a list or a map; put quotes around text that holds ": " or starts with a bracket`, n.name, want)
		return "", false
	}
	return n.yaml.Value, true
}

// IsNumber reports whether n is written as a number, without quotes.
func (n Node) IsNumber() bool {
	return n.Exists() && (n.yaml.Tag == "!!int" || n.yaml.Tag == "!!float")
}

// IsFlag reports whether n is written as true or false, without quotes.
func (n Node) IsFlag() bool { return n.Exists() && n.yaml.Tag == "!!bool" }

// Number reads a finite decimal number, in quotes or not. Absent, it is 0.
func (n Node) Number() float64 {
	number, _ := n.number()
	return number
}

func (n Node) number() (float64, bool) {
	text, ok := n.scalar("a number")
	if !ok {
		return 0, false
	}
	text = strings.TrimSpace(text)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		// Addresses and masks are written as 0x40.
		var whole int64
		whole, err = strconv.ParseInt(text, 0, 64)
		number = float64(whole)
	}
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		n.Errorf("%s must be a number, not %q; write it like 12 or 0.5, with no unit", n.name, text)
		return 0, false
	}
	return number, true
}

// NumberIn reads a number from low to high. Absent or wrong, it is fallback.
func (n Node) NumberIn(low, high, fallback float64) float64 {
	number, ok := n.number()
	if !ok {
		return fallback
	}
	if number < low || number > high {
		n.Errorf("%s is %s; use a value from %s to %s", n.name, plain(number), plain(low), plain(high))
		return fallback
	}
	return number
}

// IntIn reads a whole number from low to high. Absent or wrong, it is fallback.
func (n Node) IntIn(low, high, fallback int) int {
	number := n.NumberIn(float64(low), float64(high), float64(fallback))
	if number != math.Trunc(number) {
		n.Errorf("%s is %s; use a whole number", n.name, plain(number))
		return fallback
	}
	return int(number)
}

func plain(number float64) string { return strconv.FormatFloat(number, 'g', 10, 64) }

// Flag reads true, yes or on, or their opposites. Absent, it is false.
func (n Node) Flag() bool {
	text, ok := n.scalar("true or false")
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		if ok {
			n.Errorf("%s is %q; write true or false", n.name, text)
		}
	}
	return false
}

// Duration reads a positive time with its unit. Absent or wrong, it is fallback.
func (n Node) Duration(fallback time.Duration) time.Duration {
	text, ok := n.scalar("a duration")
	if !ok {
		return fallback
	}
	duration, err := ParseDuration(text)
	if err != nil || duration <= 0 {
		n.Errorf("%s must be a time above zero with its unit, not %q; write it like 500ms, 2s, 10m or 3d", n.name, text)
		return fallback
	}
	return duration
}

// ParseDuration is time.ParseDuration with spaces, and with days of 24 hours first, as in 1d 12h.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ReplaceAll(text, " ", "")
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		return time.ParseDuration(text)
	}
	const most = 36_500
	count, err := strconv.ParseFloat(days, 64)
	if err != nil || !(count >= 0 && count <= most) {
		return 0, fmt.Errorf("%q is no number of days", days)
	}
	return time.ParseDuration(fmt.Sprintf("%fh%s", 24*count, rest))
}

// OneOf reads text that must be one of options. Absent or wrong, it is "".
func (n Node) OneOf(options ...string) string {
	text, ok := n.scalar("text")
	if ok && !slices.Contains(options, text) {
		n.Errorf("%s cannot be %q; %s", n.name, text, Suggest(text, options))
		return ""
	}
	return text
}

// MadeOf reports whether text has something in it, and only these marks and these
// classes of character. A pattern of Unicode classes costs 60 KB in each process.
func MadeOf(text, marks string, classes ...*unicode.RangeTable) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(marks, r) && !unicode.In(r, classes...) })
}

func isIdentifier(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return MadeOf(name, "_", unicode.L, unicode.Nd) && !unicode.IsDigit(first) && utf8.RuneCountInString(name) <= 64
}

// Identifier reads a name that expressions can use. what says what it names.
func (n Node) Identifier(what string) string {
	name, ok := n.scalar("a name")
	if ok && !isIdentifier(name) {
		n.Errorf("%q cannot name %s, because expressions could not read it; "+
			"use up to 64 letters, digits and underscores, with no digit first and no combining marks", name, what)
	}
	return name
}
