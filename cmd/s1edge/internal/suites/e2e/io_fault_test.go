package e2e

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
)

// openFIFO makes a FIFO that nobody reads. fill leaves it no room.
func openFIFO(t *testing.T, path string) (fill func()) {
	t.Helper()
	rig.Check(t, unix.Mkfifo(path, 0o600))
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	rig.Check(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	return func() {
		for _, size := range []int{4096, 1} {
			var err error
			for err == nil {
				_, err = unix.Write(fd, make([]byte, size))
			}
			if !errors.Is(err, unix.EAGAIN) {
				t.Fatal(err)
			}
		}
	}
}

// interruptedAndKilled runs a test once for the runtime's own stop, and once for the sentinel's.
func interruptedAndKilled(t *testing.T, test func(*testing.T, syscall.Signal, ending.Reason)) {
	for signal, reason := range map[syscall.Signal]ending.Reason{syscall.SIGINT: ending.Signal, syscall.SIGKILL: ending.RuntimeLost} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			test(t, signal, reason)
		})
	}
}

func TestBlockedOutputHoldsUpNoStop(t *testing.T) {
	t.Parallel()
	interruptedAndKilled(t, func(t *testing.T, signal syscall.Signal, reason ending.Reason) {
		c := newEndlessCart(t)
		openFIFO(t, c.Path("output"))()
		output, err := os.OpenFile(c.Path("output"), os.O_WRONLY, 0)
		rig.Check(t, err)
		defer output.Close()
		command := c.Command("run", c.Robot.File, "--model", "rules")
		command.Stdout, command.Stderr = output, output
		process := c.driveBy(command)
		sentinel := process.Sentinel()
		process.Signal(signal)
		process.Wait()
		sentinel.Wait()
		c.wantStopped()
		wantEnded(t, c.LastTrace(), reason)
	})
}

func TestFullDiskMovesNothing(t *testing.T) {
	t.Parallel()
	c := newCart(t)
	exit := c.Run("run", c.Robot.File, "--model", "rules", "--trace", "/dev/full")
	exit.Want(t, 1)
	rig.WantText(t, exit.Stdout, "trace_error", "no space left")
	c.wantCommands("STOP")
}

func TestHungTraceEndsTheRunBeforeTheNextAction(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	fill := openFIFO(t, c.Path("trace"))
	process := c.drive("--trace", "trace")
	fill()
	c.board.SetReading("range_cm", driver.Number(99)) // ends the fast drive; a slow one would follow
	exit := process.Wait()
	exit.Want(t, 1)
	rig.WantText(t, exit.Stdout, "trace_error")
	c.wantStopped()
}

func TestHungTraceHoldsUpNoStop(t *testing.T) {
	t.Parallel()
	interruptedAndKilled(t, func(t *testing.T, signal syscall.Signal, reason ending.Reason) {
		c := newEndlessCart(t)
		fill := openFIFO(t, c.Path("trace"))
		process := c.drive("--trace", "trace", "--json")
		fill()
		process.Signal(signal)
		if stop := process.AwaitRecord("stop").Stop; stop.Cause != reason || !stop.Confirmed {
			t.Errorf("the stop is %+v", stop)
		}
		c.wantStopped()
		// A sentinel waits longer for a hung disk than this test should.
		reader, err := os.Open(c.Path("trace"))
		rig.Check(t, err)
		defer reader.Close()
		_, err = reader.Read(make([]byte, 1<<16))
		rig.Check(t, err)
		process.Wait()
	})
}

// hangWrites makes a port take no more data, until release.
func hangWrites(t *testing.T, path string) (release func()) {
	t.Helper()
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	rig.Check(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	rig.Check(t, unix.IoctlSetInt(fd, unix.TCXONC, unix.TCOOFF))
	return func() { rig.Check(t, unix.IoctlSetInt(fd, unix.TCXONC, unix.TCOON)) }
}

func TestHungWriteHoldsUpNoOtherDevice(t *testing.T) {
	t.Parallel()
	// It is first in the file, so it would be first in a queue.
	winch := rig.Edit{Old: "devices:\n", New: `devices:
  winch:
    driver: serial
    port: /nowhere/winch
    stop: {send: HALT, expect: ^HALTED}
    operations: {wind: {send: WIND, lasts: 5m}}
`}
	interruptedAndKilled(t, func(t *testing.T, signal syscall.Signal, reason ending.Reason) {
		c := newEndlessCart(t, winch)
		process := c.drive()
		release := hangWrites(t, c.Robot.Port("winch"))
		baseStopped, winchStopped := rig.NextLine(t, c.board, serialsim.Stop), rig.NextLine(t, c.Robot.Board("winch"), serialsim.Stop)
		process.Signal(signal)
		rig.Await(t, "the base's stop", baseStopped)
		if len(winchStopped) > 0 {
			t.Fatal("the winch's port has not hung")
		}
		// Had the base waited for the winch, that would have been given up on by now.
		release()
		rig.Await(t, "the winch's stop", winchStopped)
		process.Wait()
		c.wantStopped()
		wantEnded(t, c.LastTrace(), reason)
	})
}

func TestRepluggedCartGetsItsStopAlone(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"from the runtime": false, "from the sentinel": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newEndlessCart(t)
			process := c.drive("--json")
			c.Robot.Unplug("base")
			process.AwaitRecord("result")
			if killed {
				process.Signal(syscall.SIGKILL)
			}
			before := len(c.board.Lines())
			c.wantCommands("STOP", "DRIVE 60")
			c.Robot.Plug("base")
			process.Wait()
			c.wantStopped()
			since := c.board.Lines()[before:]
			if slices.ContainsFunc(since, func(line serialsim.Line) bool { return line.Kind == serialsim.Poll || line.Kind == serialsim.Operation }) {
				t.Errorf("after it came back, the board received %+v", since)
			}
			wantEnded(t, c.LastTrace(), map[bool]ending.Reason{false: ending.DeviceError, true: ending.RuntimeLost}[killed])
		})
	}
}

func TestSentinelHoldsTheNewPortOfARepluggedCart(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	process := c.drive("--json")
	c.Robot.Unplug("base")
	c.board.Silence(true) // which keeps the runtime trying
	stopping := rig.NextLine(t, c.board, serialsim.Stop)
	c.Robot.Plug("base")
	rig.Await(t, "the runtime's stop", stopping)

	link := c.Robot.Port("base")
	rig.Check(t, os.Rename(link, link+".gone"))
	process.Signal(syscall.SIGKILL)
	c.board.Silence(false)
	process.Wait()
	rig.Check(t, os.Rename(link+".gone", link))
	c.wantStopped()
	wantEnded(t, c.LastTrace(), ending.RuntimeLost)
}

func TestRepluggedArmIsOnlyHeld(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	carrying := make(chan struct{})
	process := a.carry(func(*rig.Process) { close(carrying) }, "--json")
	rig.Await(t, "the block to be on its way", carrying)
	a.Robot.Unplug("arm")
	process.AwaitLine(`"ok":false`)
	joints, before := a.Emulator.Joints(), len(a.Emulator.Packets())
	a.Robot.Plug("arm")
	a.wantEnd(process.Wait(), ending.DeviceError)
	a.wantStoppedOnTheWay()
	const sag = 2
	for _, packet := range a.Emulator.Packets()[before:] {
		for name, goal := range packet.Goals {
			was := joints[name]
			if name == "gripper" || goal < min(was.Position, was.Goal)-sag || goal > max(was.Position, was.Goal)+sag {
				t.Errorf("%s was %+v, and was sent to %.1f", name, was, goal)
			}
		}
	}
}
