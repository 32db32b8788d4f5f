package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/conf"
	"s1edge/envs/app"
	"s1edge/envs/robot"
)

// teachTime takes the place of a run's time limit, since a person is slower than a model.
const teachTime = time.Hour

func teachCommand(program app.Program) *cobra.Command {
	var device, reading string
	o := options{program: program, Options: app.Options{ByHand: true}}
	command := &cobra.Command{
		Use:   "teach FILE POSE",
		Short: "Show an arm a pose, or a gantry a position, and save it in the file",
		Long: `Show an arm a pose by hand, or jog a gantry to a position, and save it in the file
under that name. The file's comments and layout are kept. It warns, and waits for
a yes, before an arm goes limp or a gantry homes. Of the flags, an arm takes only --device.

With --frame and no POSE, touch markers that a camera sees with the arm's fixed jaw.
That maps the camera's pixels onto the table, and from 8 points corrects the joints'
zeros too. It takes --device and the broker's flags.

Exit codes: 0 saved; 1 not saved; 2 bad usage or a bad file, and nothing was
opened; 3 a stop was not confirmed.`,
		Args: func(command *cobra.Command, args []string) error {
			if command.Flags().Changed("frame") {
				return oneArgument("one robot file, and with --frame no pose")(command, args)
			}
			return arguments(2, 2, "a robot file and the name of a pose")(command, args)
		},
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				return o.teachFrame(command, args[0], device, reading)
			}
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
	command.Flags().StringVar(&reading, "frame", "", "teach the frame of this `DEVICE.READING`, in place of a pose")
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

func (o *options) teachFrame(command *cobra.Command, path, arm, reading string) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "frame" && flag.Name != "device" && !strings.HasPrefix(flag.Name, "broker") {
			err = fmt.Errorf("a frame is taught by hand, with no run and no dashboard, so leave out --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	teach, err := robot.NewFrameTeach(path, arm, reading, o.program.Drivers()...)
	if err != nil {
		return err
	}
	if teach.File.Broker, err = o.broker.over(teach.File.Broker); err != nil {
		return err
	}
	opened, err := app.OpenManualFile(untilSignalled(command.Context()), teach.File)
	if err != nil {
		return err
	}
	return handOver(opened, path, func(manual robot.Manual, printer *console.Printer) error {
		teacher := console.FrameTeacher{Teach: teach, Keyboard: console.NewKeyboard(os.Stdin), Printer: printer}
		if err := manual.Watch(); err != nil {
			return err
		}
		if err := teacher.AskHeight(manual.Stopped()); err != nil {
			return err
		}
		if !teacher.Keyboard.Confirm(manual.Stopped(), printer, fallWarning(teach.Arm)+" The gripper keeps its grip.") {
			return exitNotCompleted
		}
		switch saved, err := teacher.Guide(manual); {
		case err != nil && saved:
			printer.Tell("WARNING", err.Error()+". The frame was saved, but THE ARM MAY STILL BE LIMP, so lay it down")
		case err != nil:
			return fmt.Errorf("%w. Nothing was saved, and THE ARM MAY STILL BE LIMP, so lay it down", err)
		case !saved:
			printer.Tell("end", "nothing was saved")
			return exitNotCompleted
		}
		return nil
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
		if err := o.exitFor(opened.RunByHand(ctx, "Teach "+teacher.Teach.Place+".", teacher.Jog(target, &place))); err != nil {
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
