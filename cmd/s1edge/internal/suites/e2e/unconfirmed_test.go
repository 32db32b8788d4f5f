package e2e

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/port"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

// An mqttSupervisor listens for this name.
var namedArm = rig.Edit{Old: "name: cart", New: "name: arm"}

func (s *mqttSupervisor) awaitStatus(holds func(supervise.Status) bool) {
	s.t.Helper()
	if s.status.Robot == "" || !holds(s.status) {
		s.next(broker.Status, func(string) bool { return holds(s.status) })
	}
}

func TestARestartOverACartThatIsOutOfReachConfirmsNothing(t *testing.T) {
	t.Parallel()
	c, s := newEndlessCart(t, namedArm, slowHeartbeat), newSupervisor(t)
	c.runAway()
	c.Robot.Unplug("base")
	serving := c.Start("serve", c.Robot.File, "--model", "rules", "--broker", s.mosquitto.URL, "--listen", "127.0.0.1:0")
	page := serving.DashboardURL()
	s.awaitStatus(func(s supervise.Status) bool { return s.Unconfirmed && !s.Stopping })
	if base := s.status.Devices[0]; base.Connected || base.Stopped || !strings.Contains(base.Why, "does not exist") {
		t.Errorf("the status has %+v", base)
	}

	ctl := newCtl(t, s.mosquitto.URL)
	one, all := ctl.start("stop", "arm"), ctl.start("stop", "--all")
	reply, err := http.Post(page+"/api/stop", "application/json", strings.NewReader("{}"))
	rig.Check(t, err)
	defer reply.Body.Close()
	said, _ := io.ReadAll(reply.Body)
	rig.WantText(t, string(said), "NOT CONFIRMED", "base")
	one.Wait().Want(t, 3, "base")
	all.Wait().Want(t, 3, "base")
	serving.Signal(syscall.SIGTERM)
	if serving.Wait().Want(t, 3, "base NOT CONFIRMED"); !c.board.Moving() {
		t.Error("the cart was not left driving, so nothing was shown")
	}
}

func TestACartThatComesBackIsStoppedAndTheStatusClears(t *testing.T) {
	t.Parallel()
	c, s := newEndlessCart(t, namedArm), newSupervisor(t)
	c.Start("serve", c.Robot.File, "--model", "rules", "--broker", s.mosquitto.URL)
	s.awaitStatus(func(s supervise.Status) bool { return s.State == supervise.Idle && !s.Unconfirmed })
	driving := rig.NextLine(t, c.board, serialsim.Operation)
	s.mustCommand(supervise.Start)
	rig.Await(t, "the cart to drive", driving)
	c.Robot.Unplug("base")
	s.awaitStatus(func(s supervise.Status) bool { return s.State == supervise.Stopped })
	if !s.status.Unconfirmed {
		t.Errorf("it drives on, and the status is %+v", s.status)
	}
	s.awaitMessage(broker.Events, `"type":"end"`)
	c.Robot.Plug("base")
	s.awaitStatus(func(s supervise.Status) bool { return !s.Unconfirmed })
	if c.wantStopped(); s.status.State != supervise.Stopped {
		t.Errorf("it is %s", s.status.State)
	}
}

func TestABoardThatIgnoresAQueryStillGetsItsStop(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t, slowHeartbeat)
	c.runAway()
	c.Edit(c.Robot.File, rig.Edit{Old: `"BUMPER?"`, New: `"BUMP?"`}, rig.Edit{Old: "timeout: 30s", New: "timeout: 300ms"})
	c.Run("run", c.Robot.File, "--model", "rules").Want(t, 1, "device_error", "base confirmed")
	c.wantStopped()
}

func TestAPortThatAnswersAsSomethingElseIsSentNoStop(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"by the runtime": syscall.SIGTERM, "by the sentinel": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var stops atomic.Int32
			printer, err := port.ServePTY(func(wire io.ReadWriter) error {
				for input := bufio.NewReader(wire); ; {
					b, err := input.ReadByte()
					if err != nil {
						return err
					} else if b == 0x84 || b == 0x18 { // GRBL's door stop, and its reset
						stops.Add(1)
					}
					_, _ = io.WriteString(wire, "echo:Marlin 2.1.2\n")
				}
			})
			rig.Check(t, err)
			defer printer.Close()
			workspace, s := rig.New(t), newSupervisor(t)
			gantry := workspace.Example("gantry", rig.Edit{Old: "name: gantry", New: "name: arm"})
			workspace.Edit(gantry.File, rig.Edit{Old: gantry.Port("gantry"), New: printer.Path()})
			serving := workspace.Start("serve", gantry.File, "--model", "rules", "--broker", s.mosquitto.URL)
			s.awaitStatus(func(s supervise.Status) bool { return s.Unconfirmed && !s.Stopping })
			serving.Signal(signal)
			exit := serving.Wait()
			if rig.WantText(t, exit.Stdout+exit.Stderr, "gantry NOT CONFIRMED", "no stop was sent"); stops.Load() > 0 {
				t.Errorf("it was sent %d stops", stops.Load())
			}
		})
	}
}
