package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/policy"
)

func TestOnlyARuntimeOpensThePolicysSocket(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	robot := workspace.Example("policy", rig.LongDeadline, rig.Edit{Old: "lasts: 30s", New: "silence: 1m"})
	// Whoever tries to open it fails, and says so.
	workspace.Write("policy.sock", "mine")
	workspace.Run("tools", robot.File).Want(t, 0, "arm.follow")
	workspace.Run("stop", robot.File).Want(t, 0)
	workspace.Run("doctor", robot.File, "--model", "rules").Want(t, 0)
	rig.WantText(t, workspace.Run("run", robot.File, "--model", "rules").Stdout, "policy.sock exists and is no socket")
	rig.Check(t, os.Remove(workspace.Path("policy.sock")))

	process := workspace.Start("run", robot.File, "--model", "rules", "--json")
	process.AwaitRecord("decision")
	conn, err := net.Dial("unix", workspace.Path("policy.sock"))
	rig.Check(t, err)
	defer conn.Close()
	lines, line := json.NewDecoder(conn), policy.State{}
	for line.Joints["shoulder_pan"] < 10 {
		rig.Check(t, lines.Decode(&line))
		fmt.Fprintf(conn, `{"seq": %d, "joints": {"shoulder_pan": 90}}`+"\n", line.Seq)
	}
	process.Signal(syscall.SIGKILL)
	process.Wait()
	if pan := robot.Arm("arm").Joint("shoulder_pan"); !pan.Torque || (pan.Goal-pan.Position).Abs() > 3 {
		t.Errorf("the sentinel left it %+v", pan)
	}

	// The next takes the place of the socket that was left.
	workspace.Start("serve", robot.File, "--model", "rules", "--listen", "127.0.0.1:0", "--forget")
	dialled := make(chan net.Conn, 1)
	leave := robot.Arm("arm").Observe(func(feetechsim.Packet) {
		if conn, err := net.Dial("unix", workspace.Path("policy.sock")); err == nil {
			select {
			case dialled <- conn:
			default:
				conn.Close()
			}
		}
	})
	conn = rig.Await(t, "the new socket", dialled)
	leave()
	defer conn.Close()
	if rig.Check(t, json.NewDecoder(conn).Decode(&line)); line.Following || len(line.Joints) != 6 {
		t.Errorf("an idle robot said %+v", line)
	}
}
