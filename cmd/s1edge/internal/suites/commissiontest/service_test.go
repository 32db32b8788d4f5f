package commissiontest

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/serial/serialsim"
)

// A fakeSystemd plays systemd's part: it runs the unit's own command lines, and hears its notices.
type fakeSystemd struct {
	t         *testing.T
	workspace *rig.Workspace
	notices   *net.UnixConn
}

func newFakeSystemd(t *testing.T, workspace *rig.Workspace) fakeSystemd {
	address := &net.UnixAddr{Net: "unixgram", Name: workspace.Path("notify")}
	notices, err := net.ListenUnixgram(address.Net, address)
	rig.Check(t, err)
	t.Cleanup(func() { _ = notices.Close() })
	workspace.Setenv("NOTIFY_SOCKET", address.Name)
	workspace.Setenv("WATCHDOG_USEC", "100000")
	for _, variable := range unitSettings(t)["Environment"] {
		if name, value, _ := strings.Cut(variable, "="); name != "XDG_STATE_HOME" { // the workspace has its own
			workspace.Setenv(name, value)
		}
	}
	return fakeSystemd{t, workspace, notices}
}

// commandLine returns the arguments of one of the unit's commands, for a robot in the workspace.
func (s fakeSystemd) commandLine(key, robot, flags string) []string {
	command, found := strings.CutPrefix(strings.Join(unitSettings(s.t)[key], " "), "/usr/bin/s1edge ")
	if !found {
		s.t.Fatalf("the unit has no %s", key)
	}
	return strings.Fields(strings.NewReplacer("/etc/s1edge/%i", robot, "$S1EDGE_FLAGS", flags).Replace(command))
}

func (s fakeSystemd) await(notice string) {
	s.t.Helper()
	_ = s.notices.SetReadDeadline(time.Now().Add(2 * time.Minute))
	for heard := make([]byte, 4096); ; {
		n, err := s.notices.Read(heard)
		if err != nil {
			s.t.Fatalf("no %s: %v", notice, err)
		} else if strings.Contains(string(heard[:n]), notice) {
			return
		}
	}
}

// startCart runs the unit's ExecStart on the cart, and waits until it is ready.
func (s fakeSystemd) startCart() (serving *rig.Process, enter func(line string)) {
	s.t.Helper()
	serving, enter = s.workspace.StartInteractive(s.commandLine("ExecStart", "cart", "--ask --model rules")...)
	s.await("READY=1")
	return serving, enter
}

func TestTheUnitsCommandsStopACartAfterTheWorstExitAndComeBackIdle(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	board := addCart(workspace, rig.StationaryCart...).Board("base")
	systemd := newFakeSystemd(t, workspace)
	serving, enter := systemd.startCart()
	serving.AwaitLine("start [TASK]")
	driving := make(chan bool, 1)
	defer board.Observe(func(line serialsim.Line) {
		if line.Operation == "drive" {
			driving <- true
		}
	})()
	enter("start")
	rig.Await(t, "the cart to drive", driving)
	systemd.await("STATUS=running")

	serving.KillWithSentinel()
	if workspace.Run(systemd.commandLine("ExecStopPost", "cart", "")...).Want(t, 0, "base confirmed"); board.Moving() {
		t.Fatal("the cart drives on")
	}

	restarted := workspace.Start(systemd.commandLine("ExecStart", "cart", "--ask --model rules")...)
	systemd.await("READY=1")
	for range 3 {
		systemd.await("WATCHDOG=1\nSTATUS=idle")
	}
	restarted.Signal(syscall.SIGTERM)
	if restarted.Wait().Want(t, 0); len(driving) > 0 {
		t.Error("the restart moved the cart")
	}
}

func TestTheUnitTellsACrashFromABadFile(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	addCart(workspace)
	systemd := newFakeSystemd(t, workspace)
	restarts := func(exit rig.Exit) bool {
		return exit.Code != 0 && !slices.Contains(unitSettings(t)["RestartPreventExitStatus"], strconv.Itoa(exit.Code))
	}
	serving, _ := systemd.startCart()
	rig.Check(t, unix.Prlimit(serving.Pid(), unix.RLIMIT_CORE, &unix.Rlimit{}, nil))
	serving.Signal(syscall.SIGSEGV) // which Go takes for a fault of its own
	if exit := serving.Wait(); !restarts(exit) || !strings.Contains(exit.Stderr, "goroutine ") {
		t.Errorf("a crash exits with %d", exit.Code)
	}
	workspace.Write("cart.yaml", "version: [")
	if exit := workspace.Run(systemd.commandLine("ExecStart", "cart", "--ask")...).Want(t, 2, "cart.yaml:"); restarts(exit) {
		t.Error("a bad file is restarted")
	}
}

// systemd's watchdog signals every process of the unit.
func TestTheWatchdogsSignalEndsInAnOrderlyStop(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	addCart(workspace)
	systemd := newFakeSystemd(t, workspace)
	serving, _ := systemd.startCart()
	serving.Sentinel().Signal(syscall.SIGABRT) // which passes it on, if it lives
	serving.Wait().Want(t, 0, "base confirmed")
}

func TestAServiceMayNotVouchForMemory(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	systemd := newFakeSystemd(t, workspace)
	for _, flag := range []string{"--forget", "--remember=gripper=nothing"} {
		workspace.Run(systemd.commandLine("ExecStart", "arm", "--ask --model rules "+flag)...).Want(t, 2, "nobody there")
	}
	if len(arm.Packets()) > 0 {
		t.Error("the arm was opened")
	}
}
