package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
)

func TestSecondRunIsRefused(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t, slowHeartbeat)
	first := c.drive()
	terminal, err := os.Readlink(c.Robot.Port("base"))
	rig.Check(t, err)
	c.Write("other.yaml", strings.NewReplacer(c.Robot.Port("base"), terminal, "name: cart", "name: other", "base", "wheels").Replace(c.Read("cart.yaml")))
	for _, file := range []string{"cart.yaml", "other.yaml"} {
		exit := c.Run("run", file, "--model", "rules")
		exit.Want(t, 2)
		rig.WantText(t, exit.Stderr, fmt.Sprintf("pid %d;", first.Pid()))
	}
	rig.Await(t, "the first run to go on", rig.NextLine(t, c.board, serialsim.Poll))
	c.wantCommands("STOP", "DRIVE 60")

	first.Signal(syscall.SIGINT)
	first.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.Signal)
	c.drive()
	c.wantCommands("STOP", "DRIVE 60", "STOP", "DRIVE 60")
}
