package processtest

import (
	"os"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestAFailingProcessIsStoppedAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for quirk, test := range map[string]struct {
		timeout, detail, after string
		code                   int
	}{
		"hangs":   {"5s", "did not answer pick_item within 5s", " stop stop close", 1},
		"rubbish": {"1m", `"Picking...", which is no reply`, " stop stop close", 1},
		"floods":  {"1m", "over 64 MiB", " stop stop close", 1},
		"exits":   {"1m", "exit status 7", "", 3},
	} {
		t.Run(quirk, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, gift, quirk, stops)
			run := s.wantEnd(s.run(rig.PickingModel(t, 1, "pick_item").URL, "--env-timeout", test.timeout).Wait(), test.code, ending.EnvironmentError)
			rig.WantText(t, run.End.Detail, test.detail)
			s.wantOps("reset observe execute" + test.after)
		})
	}
}

func TestAProcessInheritsNoSecretAndNoDescriptor(t *testing.T) {
	t.Parallel()
	url := rig.PickingModel(t, 1, "finish").URL
	// The flag's URL replaces the file's, whose key is a secret all the same.
	s := newShop(t, gift, "inherits", "sentinel: {heartbeat: 5s}\nmodel: {deadline: 1m, key_env: SHOP_KEY, url: '"+url+"/other'}")
	for _, name := range []string{"SHOP_KEY", "TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "S1EDGE_DASHBOARD_TOKEN"} {
		s.Setenv(name, "hush-hush")
	}
	s.Setenv("SHOP_TOWN", "Ely")
	handle := rig.Must(os.Open(s.Path("order.yaml")))
	defer handle.Close()
	command := s.Command(s.args("run", url, "--goal", "Ship it.")...)
	command.ExtraFiles = []*os.File{handle}
	s.wantEnd(s.Launch(command).Wait(), 0, ending.GoalReached)
	rig.WantText(t, s.log.Await("descriptors"), "[0 1 2]")
	if variables := s.log.Await("variables"); strings.Contains(variables, "hush") || !strings.Contains(variables, "SHOP_TOWN=Ely") {
		t.Error(variables)
	}
}

func TestItsStandardErrorStaysText(t *testing.T) {
	t.Parallel()
	s := newShop(t, gift, "shouts", rig.LongTimeouts)
	exit := s.run(rig.PickingModel(t, 1, "cancel_order").URL).Wait()
	rig.WantText(t, exit.Stderr, `\x1b[2Jall\rclear`)
	if strings.ContainsAny(exit.Stdout+exit.Stderr, "\x1b\r") {
		t.Errorf("%q", exit.Stdout+exit.Stderr)
	}
}
