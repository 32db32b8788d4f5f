package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/frame"
	"s1edge/envs/robot"
)

// A FrameTeacher talks a person through teaching a camera's frame.
type FrameTeacher struct {
	Teach    *robot.FrameTeach
	Keyboard Keyboard
	Printer  *Printer

	frame frame.Frame
}

var errGaveUp = errors.New("the teach was ended")

// AskHeight asks for the marker's height until it is given one.
func (t *FrameTeacher) AskHeight(ctx context.Context) error {
	t.Printer.Tell("aim", "use one marker as tall as the things to be picked, since the frame holds at that height")
	for {
		t.Printer.Tell("type", "the height of the marker's top above the table, in mm")
		line, err := t.line(ctx)
		if err != nil {
			return fmt.Errorf("%w, so nothing was changed", err)
		}
		if height, err := strconv.ParseFloat(line, 64); err == nil && height >= 0 && height <= frame.MaxHeight {
			t.frame = frame.Frame{Arm: t.Teach.Arm, MarkerHeight: height}
			return nil
		}
		t.Printer.Tell("refused", fmt.Sprintf("%.40q is no height; give a number from 0 to %d, as in 25", line, frame.MaxHeight))
	}
}

func (t *FrameTeacher) line(ctx context.Context) (string, error) {
	line, err := t.Keyboard.Line(ctx)
	if line = strings.ToLower(line); line == "stop" {
		return "", errGaveUp
	}
	return line, err
}

// Guide relaxes the arm, and takes touches until they fit and are saved, or the person gives up.
// It then holds the arm. After an error the arm may still be limp.
func (t *FrameTeacher) Guide(manual robot.Manual) (saved bool, err error) {
	if t.Keyboard.skipEnters(manual.Stopped(), secondPress) == "" {
		if err := manual.Relax(false); err != nil {
			return false, err
		}
		t.Printer.Tell("limp", "4 points map the table, and 8 or more correct the joints' zeros too; a dozen is better")
		t.Printer.Tell("aim", "spread them near, far, left and right, and tilt the gripper differently each time, since that shows the wrist's zero")
		if err = t.collect(manual); err != nil && !errors.Is(err, errGaveUp) {
			return false, err
		}
		saved = err == nil
	}
	for {
		if err = manual.Hold(); err == nil {
			t.Printer.Tell("holding", t.Teach.Arm+" has its torque, and you can let go")
			return saved, nil
		}
		t.Printer.Tell("NOT HELD", err.Error()+"; then press Enter again")
		if _, err = t.Keyboard.Line(manual.Stopped()); err != nil {
			return saved, err
		}
	}
}

// collect returns nil once the frame is saved.
func (t *FrameTeacher) collect(manual robot.Manual) error {
	for {
		points := len(t.frame.Touches)
		t.Printer.Tell("place", fmt.Sprintf("the marker for point %d, with the arm out of the way, and press Enter; or type done, drop N or stop", points+1))
		line, err := t.line(manual.Stopped())
		if err != nil {
			return err
		}
		number, drops := strings.CutPrefix(line, "drop")
		dropped, _ := strconv.Atoi(strings.TrimSpace(number))
		switch {
		case line == "done":
			if t.fitAndSave() {
				return nil
			}
		case drops && dropped >= 1 && dropped <= points:
			t.frame.Touches = slices.Delete(t.frame.Touches, dropped-1, dropped)
			t.Printer.Tell("dropped", fmt.Sprintf("point %d, and those after it move up by one", dropped))
		case line != "":
			t.Printer.Tell("refused", fmt.Sprintf("%.40q is not done, stop, or drop with the number of a point; there are %d", line, points))
		case points == frame.MaxTouches:
			t.Printer.Tell("refused", fmt.Sprintf("%d points are the most; type done, or drop one", points))
		default:
			if err := t.addPoint(manual); err != nil {
				return err
			}
		}
	}
}

func (t *FrameTeacher) addPoint(manual robot.Manual) error {
	pixel, err := t.Teach.Pixel(manual)
	if err != nil {
		t.Printer.Tell("refused", err.Error())
		return context.Cause(manual.Stopped())
	}
	t.Printer.Tell("seen", fmt.Sprintf("at pixel %.1f, %.1f", pixel[0], pixel[1]))
	t.Printer.Tell("touch", "the middle of the marker's top with the tip of the fixed jaw, at its inner edge, and press Enter; or type skip")
	if line, err := t.line(manual.Stopped()); err != nil || line != "" {
		return err
	}
	angles, err := t.Teach.Angles(manual)
	if err != nil {
		t.Printer.Tell("refused", err.Error())
		return context.Cause(manual.Stopped())
	}
	t.frame.Touches = append(t.frame.Touches, frame.Touch{Pixel: pixel, Angles: angles})
	t.Printer.Tell("taken", fmt.Sprint("point ", len(t.frame.Touches)))
	return nil
}

func (t *FrameTeacher) fitAndSave() bool {
	zeros, misses, err := t.Teach.Fit(&t.frame)
	for i, miss := range misses {
		t.Printer.Tell(fmt.Sprint("point ", i+1), fmt.Sprintf("%.1f mm off in x and y, %+.1f mm in height", miss.Across, miss.Above))
	}
	if len(misses) == 4 {
		t.Printer.Tell("check", "4 points always fit exactly in x and y, so only more can show a slip")
	}
	if err != nil {
		t.Printer.Tell("refused", err.Error())
		return false
	}
	if err := t.Teach.Save(&t.frame, zeros); err != nil {
		t.Printer.Tell("NOT SAVED", err.Error()+"; put that right, and type done again")
		return false
	}
	if t.Printer.Tell("saved", t.Teach.Path); zeros == nil {
		t.Printer.Tell("check", "the joints' zeros are as they were, since it takes 8 points to correct them")
	} else {
		t.Printer.Tell("saved", "zeros: "+conf.Flow(zeros))
	}
	return true
}
