package devicetest

import (
	"flag"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
)

var arduino = flag.String("arduino", "", "the folder of Arduino's AVR core")

// compile builds the sketch for an Uno, and the emulator that runs it.
func compile(t *testing.T) (uno, firmware string) {
	folder, core := t.TempDir(), filepath.Join(*arduino, "cores/arduino")
	uno, firmware = filepath.Join(folder, "uno"), filepath.Join(folder, "winch.elf")
	sketch := []string{
		"avr-gcc", "-mmcu=atmega328p", "-DF_CPU=16000000L", "-Os", "-std=gnu++11", "-std=gnu11", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections",
		"-DDECIMAL_DIG=__DECIMAL_DIG__", // which Debian's core needs, and its compiler leaves out of C++
		"-I" + core, "-I" + filepath.Join(*arduino, "variants/standard"), "-o", firmware,
	}
	for _, source := range []string{
		"main.cpp", "abi.cpp", "hooks.c", "wiring.c", "wiring_analog.c", "wiring_digital.c", "WMath.cpp", "Print.cpp", "HardwareSerial.cpp", "HardwareSerial0.cpp",
	} {
		sketch = append(sketch, filepath.Join(core, source))
	}
	for _, line := range [][]string{
		slices.Concat(sketch, []string{"-x", "c++", rig.Source("envs/examples/winch.ino")}),
		{"gcc", "-O2", "-I/usr/include/simavr", "-o", uno, "testdata/uno.c", "-lsimavr", "-lelf"},
	} {
		if said, err := exec.Command(line[0], line[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line[0], err, said)
		}
	}
	return uno, firmware
}

// plugIn puts an emulated Uno on a serial port, and edits the example as its comments say.
func plugIn(t *testing.T, uno, firmware string) (w *rig.Workspace, board *rig.Process) {
	emulator := exec.Command(uno, firmware)
	in, out := rig.Must(emulator.StdinPipe()), rig.Must(emulator.StdoutPipe())
	terminal := rig.Must(port.ServePTY(func(wire io.ReadWriter) error {
		go io.Copy(wire, out) //nolint:errcheck // it ends with the emulator
		_, err := io.Copy(in, wire)
		return err
	}))
	t.Cleanup(func() { _ = terminal.Close() })
	w = newWinch(t, "port: "+terminal.Path()+"\n    boot: 2s\n    banner: ^READY")
	return w, w.Launch(emulator)
}

func TestTheSketchOnAnEmulatedUno(t *testing.T) {
	if *arduino == "" {
		t.Skip("it needs a compiler and simavr; run make test-arduino")
	}
	uno, firmware := compile(t)
	t.Run("it lifts the load", func(t *testing.T) {
		w, board := plugIn(t, uno, firmware)
		w.Run(run...).Want(t, 0, "winch confirmed")
		board.AwaitStderr("motor 153")
		board.AwaitStderr("motor 0")
	})
	t.Run("the sentinel stops it", func(t *testing.T) {
		w, board := plugIn(t, uno, firmware)
		w.Edit(file, rig.Edit{Old: "speed: 60", New: "speed: 2"})
		process := w.Start(run...)
		board.AwaitStderr("motor 5")
		interruptions["killed"].inflict(t, w, process)
		process.Wait()
		board.AwaitStderr("motor 0")
		wantEnded(t, w, ending.RuntimeLost, true)
	})
	t.Run("its watchdog stops it when nothing else can", func(t *testing.T) {
		w, board := plugIn(t, uno, firmware)
		w.Edit(file, rig.Edit{Old: "speed: 60", New: "speed: 2"})
		process := w.Start(run...)
		board.AwaitStderr("motor 5")
		process.KillWithSentinel()
		board.AwaitStderr("motor 0")
		if slices.Contains(w.LastTrace().Types, "stop") {
			t.Error("s1edge sent a stop")
		}
	})
}
