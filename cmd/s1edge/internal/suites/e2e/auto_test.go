package e2e

import (
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

const lampFile = `version: 1
devices:
  lamp:
    driver: serial
    port: /dev/ttyUSB0
    timeout: 1m
    keeps: 1h
    stop: {send: SAFE, expect: ^DARK}
    operations: {light: {effect: switches, send: LIGHT, expect: ^OK}}
    readings: {lit: {send: "LIT?", match: '^LIT (\d)', every: 200ms, max_age: 1m}}
actions:
  light: {do: [lamp.light]}
  dawdle: {do: [lamp.light, {wait: 1m}]}
tasks:
  light: {goal: Light it., done: lamp.lit == 1, rules: [{do: light}]}
  dawdle: {goal: Light it slowly., done: lamp.lit == 1, rules: [{do: dawdle}]}
triggers:
  boot: {on_start: true, task: light}
sentinel: {heartbeat: 2s}
sim:
  lamp: {readings: {lit: 0}, operations: {light: {sets: {lit: 1}}}, stop: {sets: {lit: 0}}}
`

type lampFixture struct {
	*rig.Workspace
	t     *testing.T
	board *serialsim.Board
}

func newLamp(t *testing.T, edits ...rig.Edit) lampFixture {
	workspace := rig.New(t)
	workspace.Write("lamp.yaml", lampFile)
	workspace.Edit("lamp.yaml", edits...)
	return lampFixture{workspace, t, workspace.Emulate("lamp.yaml").Board("lamp")}
}

func (l lampFixture) serve(flags ...string) *rig.Process {
	return l.Start(append([]string{"serve", "lamp.yaml", "--auto", "--model", "rules"}, flags...)...)
}

func (l lampFixture) wantLit(lit float64) {
	l.t.Helper()
	if got := l.board.Reading("lit"); got.String() != driver.Number(lit).String() {
		l.t.Errorf("lit is %s", got)
	}
}

// kept returns once the boot task has left the lamp on, and the permission is back.
func (l lampFixture) kept(ctl *ctlClient, url string) *rig.Process {
	l.t.Helper()
	process := l.serve("--broker", url)
	process.AwaitLine("lamp is kept as it is")
	ctl.start("watch", "lamp").AwaitLine("kept as its task left it")
	ctl.want(0, "auto lamp on", "auto ok") // it is acknowledged once it is saved
	l.wantLit(1)
	return process
}

func TestALossWhileIdleMakesTheLampSafeAndARestartResumes(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP, "ended": syscall.SIGTERM}, func(t *testing.T, signal syscall.Signal) {
		l, url := newLamp(t), brokertest.Start(t).URL
		process := l.kept(newCtl(t, url), url)
		sentinel := process.Sentinel()
		process.Signal(signal)
		process.Wait()
		sentinel.Wait()
		l.wantLit(0)
		if run := l.LastTrace(); run.End.Status != ending.Completed || run.Header.StartedBy != "trigger:boot" {
			t.Errorf("the trace is now:\n%s", run.Text)
		}
		l.serve().AwaitLine("lamp is kept as it is")
		l.wantLit(1)
	})
}

func TestAStopThatTheProgramCannotAnswerIsNotResumedFrom(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]bool{"frozen, and stopped by another user": true, "ended": false}, func(t *testing.T, frozen bool) {
		l, url := newLamp(t, rig.Edit{Old: "heartbeat: 2s", New: "heartbeat: 5s"}), brokertest.Start(t).URL
		process, stopper := l.kept(newCtl(t, url), url), l.Workspace
		sentinel := process.Sentinel()
		if frozen {
			stopper = rig.New(t)
			process.Freeze()
		} else {
			process.Signal(syscall.SIGTERM)
			process.Wait()
		}
		good := l.Read("lamp.yaml")
		l.Edit("lamp.yaml", rig.Edit{Old: "task: light", New: "task: mistake"})
		stopper.Run("stop", l.Path("lamp.yaml")).Want(t, 0)
		l.Write("lamp.yaml", good)
		sentinel.Wait()
		l.serve().AwaitLine("lamp is stopped")
		l.wantLit(0)
	})
}

func TestACrashInATaskIsNotResumed(t *testing.T) {
	t.Parallel()
	l := newLamp(t, rig.Edit{Old: "task: light", New: "task: dawdle"})
	lit, process := rig.NextLine(t, l.board, serialsim.Operation), l.serve()
	rig.Await(t, "the lamp", lit)
	sentinel := process.Sentinel()
	process.Signal(syscall.SIGKILL)
	process.Wait()
	sentinel.Wait()
	l.wantLit(0)
	l.serve().AwaitLine("lamp is stopped")
}

func TestAfterAStopOnlyCtlAutoGivesThePermissionBack(t *testing.T) {
	t.Parallel()
	l, url := newLamp(t), brokertest.Start(t).URL
	ctl := newCtl(t, url)
	process := l.kept(ctl, url)
	l.Run("stop", "lamp.yaml").Want(t, 0)
	l.wantLit(0)
	process.Signal(syscall.SIGTERM)
	process.Wait()

	process = l.serve("--broker", url)
	process.AwaitLine("lamp is stopped")
	ctl.start("watch", "lamp").AwaitLine("auto_withdrawn")
	ctl.want(1, "auto lamp on", "reset it")
	ctl.want(2, "auto lamp maybe", "on or off")
	ctl.want(0, "reset lamp")
	ctl.want(0, "auto lamp on")
	ctl.want(0, "list", "AUTOMATIC")
	l.wantLit(0) // on_start is past
	process.Signal(syscall.SIGTERM)
	process.Wait()
	l.serve().AwaitLine("lamp is kept as it is")
}
