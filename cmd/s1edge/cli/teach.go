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
	"s1edge/envs/app"
	"s1edge/envs/robot"
)

// teachTime takes the place of a run's time limit, since a person is slower than a model.
const teachTime = time.Hour

func teachCommand(program app.Program) *cobra.Command {
	var device string
	o := options{program: program, Options: app.Options{ByHand: true}}
	command := &cobra.Command{
		Use:   "teach FILE POSE",
		Short: "Show an arm a pose, or a gantry a position, and save it in the file",
		Long: `Show an arm a pose by hand, or jog a gantry to a position, and save it in the file
under that name. The file's comments and layout are kept. It warns, and waits for
a yes, before an arm goes limp or a gantry homes. Of the flags, an arm takes only --device.

Exit codes: 0 saved; 1 not saved; 2 bad usage or a bad file, and nothing was
opened; 3 a stop was not confirmed.`,
		Args:              arguments(2, 2, "a robot file and the name of a pose"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			teach, err := robot.NewTeach(args[0], device, args[1], program.Drivers()...)
			if err != nil {
				return err
			}
			teacher := console.Teacher{Teach: teach, Keyboard: console.NewKeyboard(os.Stdin), Terminal: term.IsTerminal(int(os.Stdout.Fd()))}
			if !teach.Jogged {
				if others := command.Flags().NFlag(); others > 1 || others == 1 && device == "" {
					return errors.New("an arm is taught by hand, with no run and no dashboard, so leave out every flag but --device")
				}
				return guide(untilSignalled(command.Context()), program, teacher)
			}
			teach.File.Limits.Time = teachTime
			return o.jog(command, teacher)
		},
	}
	command.Flags().StringVar(&device, "device", "", "the device's `name`, if more than one can be taught")
	o.registerRobot(command)
	return command
}

func guide(ctx context.Context, program app.Program, teacher console.Teacher) error {
	return withManual(ctx, program, teacher.Teach.File.Path, teacher.Teach.Device, func(manual robot.Manual, printer *console.Printer) error {
		if err := manual.Watch(); err != nil {
			return err
		}
		if teacher.Printer = printer; !teacher.Agree(manual.Stopped(), fallWarning(teacher.Teach.Device)+" The gripper keeps its grip.") {
			return exitNotCompleted
		}
		place, err := teacher.Guide(manual)
		if err != nil {
			return fmt.Errorf("%w. Nothing was saved, and THE ARM MAY STILL BE LIMP, so lay it down", err)
		} else if place == nil {
			printer.Tell("end", "only Enter alone saves, so nothing was saved")
			return exitNotCompleted
		}
		return save(teacher, place)
	})
}

func (o *options) jog(command *cobra.Command, teacher console.Teacher) error {
	target := &app.Robot{File: teacher.Teach.File}
	if err := o.overRobot(target); err != nil {
		return err
	}
	return o.withApp(command, target, func(ctx context.Context, opened *app.App) error {
		teacher.Printer = o.printer
		if !teacher.Agree(ctx, teacher.Teach.Device+" WILL HOME, at its own homing speed, and then move as you type. Clear its way. Ctrl-C stops it.") {
			return exitNotCompleted
		}
		var place []conf.Setting
		if err := exitFor(opened.RunByHand(ctx, "Teach "+teacher.Teach.Place+".", teacher.Jog(target, &place))); err != nil {
			return err
		}
		return save(teacher, place)
	})
}

// save prints the place whatever happens, so that the work is not lost.
func save(teacher console.Teacher, place []conf.Setting) error {
	teach := teacher.Teach
	replaced, err := teach.Save(place)
	if err != nil {
		teacher.Printer.Tell("NOT SAVED", err.Error())
		teacher.Printer.Tell("", "put this under `"+teach.Key+"` by hand: "+teach.Line(place))
		return exitNotCompleted
	}
	for _, line := range replaced {
		teacher.Printer.Tell("was", line)
	}
	teacher.Printer.Tell("saved", teach.Line(place))
	if remark := teach.Remark(place); remark != "" {
		teacher.Printer.Tell("check", remark)
	}
	return nil
}
