package protocol

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"s1edge/drivers/driver"
)

// maxCommand bounds a line that is sent: a small board cuts a longer one in two.
const maxCommand = 256

// An Arg is an argument, and how it is written in a line.
type Arg struct {
	driver.Arg
	scales    bool // it is a speed, and nearer to zero is slower
	whole     bool
	on, off   string // a flag's two words
	maxLength int
	allowed   string // what text may hold besides letters and digits
}

// Line returns the command for these arguments, without its line ending. It is
// the only way from an argument to the wire, so it trusts no earlier check.
func (o *Operation) Line(args driver.Args) (string, error) {
	texts := map[string]string{}
	for _, arg := range o.Args {
		value, given := args[arg.Name]
		if !given {
			return "", fmt.Errorf("%s has no value; give it one", arg.Name)
		}
		value, err := arg.Accept(o.Name, value)
		if err == nil {
			texts[arg.Name], err = arg.format(value)
		}
		if err != nil {
			return "", err
		}
	}
	line := o.Send.Fill(func(name string) string { return texts[name] })
	if len(line) > maxCommand {
		return "", fmt.Errorf("its line would be %d bytes long, which a board may cut in two; keep it to %d", len(line), maxCommand)
	}
	return line, nil
}

// Scales reports whether the operation has a speed that a pace can slow.
func (o *Operation) Scales() bool {
	return slices.ContainsFunc(o.Args, func(arg *Arg) bool { return arg.scales })
}

// Paced returns the arguments with each speed at a pace, as far as its range allows.
func (o *Operation) Paced(args driver.Args, pace driver.Pace) driver.Args {
	args = maps.Clone(args)
	for _, arg := range o.Args {
		if speed := args[arg.Name].Number; arg.scales && pace.Of(speed) != speed {
			if speed = min(max(pace.Of(speed), arg.Min), arg.Max); arg.whole {
				speed = math.Copysign(math.Ceil(math.Abs(speed)), speed) // never to zero, which some firmware takes for no limit
			}
			args[arg.Name] = driver.Number(speed)
		}
	}
	return args
}

// Parse undoes Line. It accepts only what Line could have written.
func (o *Operation) Parse(line string) (driver.Args, bool) {
	texts, found := o.Send.Scan(line)
	if !found {
		return nil, false
	}
	args := driver.Args{}
	for _, arg := range o.Args {
		if arg.Kind == driver.KindFlag {
			args[arg.Name] = driver.Flag(texts[arg.Name] == arg.on)
		} else {
			args[arg.Name], _ = driver.Text(texts[arg.Name]).As(arg.Kind) // a failure shows below
		}
	}
	again, err := o.Line(args)
	return args, err == nil && again == line
}

func (a *Arg) format(value driver.Value) (string, error) {
	switch {
	case a.Kind == driver.KindText:
		return value.Text, a.checkText(value.Text)
	case a.Kind == driver.KindFlag && value.Flag:
		return a.on, nil
	case a.Kind == driver.KindFlag:
		return a.off, nil
	case a.whole && value.Number != math.Trunc(value.Number):
		return "", fmt.Errorf("%s is %s; give it a whole number", a.Name, value)
	}
	// Six decimals at most: arithmetic leaves tails that would fill a board's buffer.
	text := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.6f", value.Number), "0"), ".")
	if text == "-0" {
		return "0", nil
	}
	return text, nil
}

// checkText is an allow-list, since only the board knows what it takes for a separator.
func (a *Arg) checkText(text string) error {
	if text == "" || len(text) > a.maxLength {
		return fmt.Errorf("%s is %d characters long; give it 1 to %d", a.Name, len(text), a.maxLength)
	}
	for _, r := range text {
		if !isAlphanumeric(r) && !strings.ContainsRune(a.allowed, r) {
			return fmt.Errorf("%s %q holds %q, which the board could take for the start of another field or command; "+
				"use only letters, digits and %q", a.Name, text, r, a.allowed)
		}
	}
	return nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
