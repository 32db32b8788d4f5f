package devicetest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

// beDevice is the program. It reports each command, and ends only with the test if it has a fault.
func beDevice(address, fault string) {
	inherited := rig.InheritedDescriptors()
	test := rig.Must(net.Dial("tcp", address))
	go func() { _, _ = io.Copy(io.Discard, test); os.Exit(0) }()
	signal.Ignore(syscall.SIGTERM)
	fmt.Fprintln(test, "started", inherited, os.Args[4:], os.Environ())
	if fault == "never reads" {
		select {}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if line := lines.Text(); line != "HEIGHT?" {
			fmt.Fprintln(test, line)
			fmt.Fprintln(os.Stderr, "heard", line) // which kills it if nobody holds the other end
		}
		if strings.HasPrefix(lines.Text(), "RAISE") {
			switch fault {
			case "exits":
				fmt.Fprintln(os.Stderr, "the rope broke")
				os.Exit(7)
			case "hangs":
				select {}
			case "floods":
				for {
					fmt.Print(strings.Repeat("noise ", 1000))
				}
			case "chatters":
				fmt.Fprint(os.Stderr, strings.Repeat("\x1b[2Jchatter\n", 50_000))
				fmt.Fprintln(test, "chattered")
			}
		}
		fmt.Print(answer(lines.Text()))
	}
	if fault == "lingers" {
		select {}
	}
}

func newProgram(t *testing.T, fault string) (*rig.Workspace, *rig.ChildLog) {
	t.Helper()
	log := rig.NewChildLog(t)
	return newWinch(t, fmt.Sprintf(`command: [%q, device, %q, %q, "$HOME; *"]`, rig.Must(os.Executable()), log.Address, fault)), log
}

func TestTheStopReachesTheSameProgramWhichIsThenEnded(t *testing.T) {
	t.Parallel()
	rig.Each(t, interruptions, func(t *testing.T, how interruption) {
		w, log := newProgram(t, "lingers")
		process := w.Start(run...)
		log.Await("RAISE")
		how.inflict(t, w, process)
		log.AwaitPrefix("STOP")
		process.Wait()
		log.All()
		wantEnded(t, w, how.reason, true)
	})
}

func TestAProgramsFaultLeavesTheStopUnconfirmed(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string][2]string{
		"exits": {"exits", `(exit status 7), and its last words were "the rope broke"`}, "hangs": {"hangs", "does not answer"},
		"floods": {"floods", "does not answer"}, "never reads": {"never reads", "does not answer"},
	}, func(t *testing.T, fault [2]string) {
		w, log := newProgram(t, fault[0])
		w.Edit(file, rig.Edit{Old: "error: ^ERR", New: "timeout: 500ms"})
		w.Run(run...).Want(t, 3, "STOP NOT CONFIRMED", fault[1])
		wantEnded(t, w, ending.DeviceError, false)
		log.All()
	})
}

func TestNoSecondProgramAnswersForOneThatOutlivedItsRuntime(t *testing.T) {
	t.Parallel()
	w, log := newProgram(t, "hangs")
	process := w.Start(run...)
	log.Await("RAISE")
	process.Freeze()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", process.Pid()))
	for _, list := range lists {
		for pid := range strings.FieldsSeq(rig.ReadFile(t, list)) {
			if rig.ReadFile(t, "/proc/"+pid+"/comm") == "s1-sentinel\n" {
				var number int
				rig.Must(fmt.Sscan(pid, &number))
				rig.Check(t, syscall.Kill(number, syscall.SIGKILL))
			}
		}
	}
	process.Signal(syscall.SIGKILL)
	process.Wait()
	w.Run("stop", file).Want(t, 3, "is still running, and may be acting")
}

func TestAProgramIsClaimedGetsNothingOfOursAndHasItsWordsBounded(t *testing.T) {
	t.Parallel()
	w, log := newProgram(t, "chatters")
	w.Edit(file, rig.Edit{Old: "error: ^ERR", New: "timeout: 1m"})
	w.Setenv("ANY_NAME", "a-secret")
	process := w.Start(run...)
	if started := log.Await("started"); !strings.HasPrefix(started, "started [0 1 2] [$HOME; *] ") || strings.Contains(started, "a-secret") {
		t.Errorf("the program says %q", started)
	}
	log.Await("chattered")
	w.Run(run...).Want(t, 2, pidOf(process))
	process.Signal(syscall.SIGINT)
	said := process.Wait().Want(t, 1, "heard RAISE 60", "the rest are left out").Stderr
	if lines := strings.Count(said, "\n"); lines > 500 || strings.Contains(said, "\x1b") {
		t.Errorf("the log has %d lines, which begin %.200q", lines, said)
	}
}

func TestAKilledShadowRunLeavesNoProgram(t *testing.T) {
	t.Parallel()
	w, log := newProgram(t, "lingers")
	asked := make(chan struct{}, 100)
	process := w.Start("run", file, "--shadow", "--model-url", rig.ModelURL(t, func(modeltest.Request) modeltest.Response {
		asked <- struct{}{}
		return modeltest.Hang()
	}))
	rig.Await(t, "a request", asked)
	process.Signal(syscall.SIGKILL)
	if heard := log.All(); slices.Contains(heard, "STOP") {
		t.Errorf("it heard %q", heard)
	}
}

func TestOnlyARealRunStartsTheProgram(t *testing.T) {
	t.Parallel()
	w := newWinch(t, "command: [/bin/sh, -c, ': >started']")
	w.Run("tools", file).Want(t, 0, "lift")
	w.Run("doctor", file, "--sim").Want(t, 0)
	w.Run("run", file, "--sim").Want(t, 0)
	if _, err := os.Stat(w.Path("started")); err == nil {
		t.Error("the program was started")
	}
	elsewhere := w.Command("doctor", w.Path(file), "--model", "rules")
	elsewhere.Dir = t.TempDir()
	w.Launch(elsewhere).Wait().Want(t, 1, "its process has exited")
	w.Read("started") // in the file's folder
	newWinch(t, "command: [./absent]").Run("doctor", file, "--model", "rules").Want(t, 1, "its `command` does not start")
}

func TestThePythonExample(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Setenv("PATH", filepath.Dir(rig.Need(t, "python3"))+":"+os.Getenv("PATH"))
	w.WriteExample("winch", rig.Edit{Old: "max_age: 500ms", New: "max_age: 1m"}, rig.Edit{Old: "error: ^ERR", New: "error: ^ERR\n    timeout: 30s"})
	w.Run("doctor", file, "--model", "rules").Want(t, 0, "reads height_cm 0")
	w.Run(run...).Want(t, 0, "winch confirmed", "the motor is off")
	if trace := w.LastTrace(); trace.End.Status != ending.Completed || trace.End.Executed != 1 {
		t.Errorf("the run ended %+v", trace.End)
	}
	w.Run("stop", file).Want(t, 0, "winch confirmed")
}
