package console

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/envs/app"
	"s1edge/envs/robot"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

// secondPress is how long the Enter that followed a yes may come again.
const secondPress = 500 * time.Millisecond

// A Teacher talks a person through teaching one place.
type Teacher struct {
	Teach    *robot.Teach
	Keyboard Keyboard
	Printer  *Printer
	Terminal bool // the output is one, so a line can be redrawn
}

// Agree shows the file's hint for the place, then warns, and waits for a yes.
func (t Teacher) Agree(ctx context.Context, warning string) bool {
	if t.Teach.Hint != "" {
		t.Printer.Tell("aim", t.Teach.Place+": "+t.Teach.Hint)
	}
	return t.Keyboard.Confirm(ctx, t.Printer, warning)
}

// Guide relaxes an arm, shows its angles until Enter, and holds it there. After
// anything but Enter alone, such as "stop" or "no", it returns no place.
func (t Teacher) Guide(manual robot.Manual) ([]conf.Setting, error) {
	if t.Keyboard.skipEnters(manual.Stopped(), secondPress) != "" {
		return nil, t.hold(manual)
	}
	if err := manual.Relax(false); err != nil {
		return nil, err
	}
	t.Printer.Tell("limp", fmt.Sprintf("move %s to %s, and press Enter; keep hold of it until it says that it holds", t.Teach.Device, t.Teach.Place))
	for {
		typed, err := t.showUntilEnter(manual)
		if err != nil {
			return nil, err
		}
		// Read before it takes its own weight, since it then sags, as it will on every move there.
		place, err := manual.Measure(t.Teach)
		if err != nil {
			return nil, err
		}
		if err = t.hold(manual); err == nil {
			if typed != "" {
				return nil, nil
			}
			return place, nil
		}
		t.Printer.Tell("NOT HELD", err.Error()+"; then press Enter again")
	}
}

func (t Teacher) hold(manual robot.Manual) error {
	err := manual.Hold()
	if err == nil {
		t.Printer.Tell("holding", t.Teach.Device+" has its torque, and you can let go")
	}
	return err
}

func (t Teacher) showUntilEnter(manual robot.Manual) (typed string, err error) {
	const period = 100 * time.Millisecond
	if t.Terminal {
		defer t.Printer.Ask("\n")
	}
	for shown := ""; ; {
		place, _ := t.Teach.Where(manual.Robot) // a fault ends the wait below
		now := Line(strings.Trim(conf.Flow(place), "{}"))
		if now != shown && t.Terminal {
			t.Printer.Ask("\x1b[?7l\r" + now + "\x1b[K\x1b[?7h") // a line that wrapped could not be redrawn
		} else if now != shown {
			t.Printer.Tell("angles", now)
		}
		shown = now
		waiting, cancel := context.WithTimeout(manual.Stopped(), period)
		typed, err = t.Keyboard.Line(waiting)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return typed, err
		}
	}
}

var jogLine = regexp.MustCompile(`^([a-z]+)\s*([-+]?\s*[0-9.]+)$`)

// Jog is a loop.Hand that homes a machine, and takes it where the person says.
// When they press Enter alone, it sets place and ends the run.
func (t Teacher) Jog(machine *app.Robot, place *[]conf.Setting) func(context.Context, error) (action.Call, error) {
	const typedAhead = 50 * time.Millisecond // for a line that is waiting to be read
	homed, jogged := false, false
	return func(ctx context.Context, last error) (action.Call, error) {
		if !homed {
			homed = true
			return action.Call{Action: "home"}, nil
		}
		for {
			here, lost := machine.Where(t.Teach)
			if last != nil {
				t.Printer.Tell("refused", last.Error())
			} else if lost == nil {
				t.Printer.Tell("at", strings.Trim(conf.Flow(here), "{}"))
			}
			line := ""
			if errors.Is(last, loop.ErrSetAside) { // so is all else that was typed during the pause, but for a stop
				line = t.Keyboard.skipToStop(ctx, typedAhead)
			} else if t.Terminal || !jogged { // a script may give its jogs and its Enter at once
				line = t.Keyboard.skipEnters(ctx, typedAhead)
			}
			t.Printer.Tell("type", fmt.Sprintf("a jog in mm, as in %s-2.5; or home; or Enter alone to save this as %s", t.Teach.Coordinates[0].Key, t.Teach.Place))
			var err error
			if line == "" {
				line, err = t.Keyboard.Line(ctx)
			}
			if err != nil || strings.EqualFold(line, "stop") {
				return action.Call{}, ending.Because(ending.Operator, "the teach was ended, and nothing was saved")
			}
			if line != "" {
				var call action.Call
				if call, last = t.parseJog(strings.ToLower(line)); last == nil {
					jogged = true
					return call, nil
				}
			} else if *place, last = machine.Where(t.Teach); last == nil {
				return action.Call{}, ending.Because(ending.ActionDone, "%s is at %s", t.Teach.Device, t.Teach.Place)
			}
		}
	}
}

func (t Teacher) parseJog(line string) (action.Call, error) {
	if line == "home" {
		return action.Call{Action: line}, nil
	}
	parts := jogLine.FindStringSubmatch(line)
	if parts == nil {
		return action.Call{}, fmt.Errorf("%.40q is no jog; give an axis and a distance", line)
	}
	offer, found := action.Offers(t.Teach.File.Actions()).Find(parts[1])
	if !found || len(offer.Params) == 0 {
		return action.Call{}, fmt.Errorf("%s has no axis %q", t.Teach.Device, parts[1])
	}
	distance, _ := strconv.ParseFloat(strings.ReplaceAll(parts[2], " ", ""), 64)
	if steps := offer.Params[0].Options; !slices.Contains(steps, action.Option{Value: action.Number(distance)}) {
		return action.Call{}, fmt.Errorf("a jog is 0.01 mm, or whole tenths up to %s either way", steps[len(steps)-2].Value)
	}
	return action.Call{Action: offer.Name, Params: action.Fields{{Name: robot.JogParam, Value: action.Number(distance)}}}, nil
}
