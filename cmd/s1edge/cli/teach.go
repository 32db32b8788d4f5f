package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/conf"
	"s1edge/envs/robot"
	"s1edge/runtime/env"
)

// lessonTime takes the place of a run's time limit, since a person is slower than a model.
const lessonTime = time.Hour

func teachCommand() *cobra.Command {
	var device string
	o := options{byHand: true}
	command := &cobra.Command{
		Use:   "teach FILE POSE",
		Short: "Show an arm a pose, or a gantry a position, and save it in the file",
		Long: `Show an arm a pose by hand, or jog a gantry to a position, and save it in the file
under that name. The file's comments and layout are kept. It warns, and waits for
a yes, before an arm goes limp or a gantry homes. Of the flags, an arm takes only --device.

Exit codes: 0 saved; 1 not saved; 2 bad usage or a bad file, and nothing was
opened; 3 a stop was not confirmed.`,
		Args:              exactly(2, "a robot file and the name of a pose"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			lesson, err := robot.NewLesson(args[0], device, args[1])
			if err != nil {
				return err
			}
			ctx := untilSignalled(command.Context())
			teacher := console.Teacher{Lesson: lesson, Keyboard: console.NewKeyboard(os.Stdin), Terminal: term.IsTerminal(int(os.Stdout.Fd()))}
			if !lesson.Jogged {
				if others := command.Flags().NFlag(); others > 1 || others == 1 && device == "" {
					return errors.New("an arm is taught by hand, with no run and no dashboard, so leave out every flag but --device")
				}
				return guide(ctx, teacher)
			}
			lesson.File.Limits.Time = lessonTime
			if err := o.over(command, &lesson.File.Settings); err != nil {
				return err
			}
			return jog(ctx, teacher, &o)
		},
	}
	command.Flags().StringVar(&device, "device", "", "the device's `name`, if more than one can be taught")
	o.registerRobot(command)
	return command
}

func guide(ctx context.Context, teacher console.Teacher) error {
	return withHands(ctx, teacher.Lesson.File.Path, teacher.Lesson.Device, func(hands robot.Hands, printer *console.Printer) error {
		if err := hands.Watch(); err != nil {
			return err
		}
		if teacher.Printer = printer; !teacher.Agree(hands.Stopped(), fallWarning(teacher.Lesson.Device)+" The gripper keeps its grip.") {
			return exitNotCompleted
		}
		place, err := teacher.Guide(hands)
		if err != nil {
			return fmt.Errorf("%w. Nothing was saved, and THE ARM MAY STILL BE LIMP, so lay it down", err)
		} else if place == nil {
			printer.Tell("end", "only Enter alone saves, so nothing was saved")
			return exitNotCompleted
		}
		return save(teacher, place)
	})
}

func jog(ctx context.Context, teacher console.Teacher, o *options) error {
	p := &robotPlant{options: o, file: teacher.Lesson.File}
	cell, err := openCell(ctx, p, o, false)
	if err != nil {
		return err
	}
	defer cell.close()
	teacher.Printer = cell.printer
	if !teacher.Agree(ctx, teacher.Lesson.Device+" WILL HOME, at its own homing speed, and then move as you type. Clear its way. Ctrl-C stops it.") {
		return exitNotCompleted
	}
	var place []conf.Setting
	cell.hand = teacher.Jog(p.held.Robot, &place)
	outcome := cell.supervisor.RunOnce(ctx, env.Task{Goal: "Teach " + teacher.Lesson.Place + "."})
	if err := exitFor(outcome); err != nil {
		return err
	}
	return save(teacher, place)
}

// save prints the place whatever happens, so that the lesson is not lost.
func save(teacher console.Teacher, place []conf.Setting) error {
	lesson := teacher.Lesson
	replaced, err := lesson.Save(place)
	if err != nil {
		teacher.Printer.Tell("NOT SAVED", err.Error())
		teacher.Printer.Tell("", "put this under `"+lesson.Key+"` by hand: "+lesson.Line(place))
		return exitNotCompleted
	}
	for _, line := range replaced {
		teacher.Printer.Tell("was", line)
	}
	teacher.Printer.Tell("saved", lesson.Line(place))
	if remark := lesson.Remark(place); remark != "" {
		teacher.Printer.Tell("check", remark)
	}
	return nil
}
