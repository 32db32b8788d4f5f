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
			f := newFixture(t, gift, quirk, stops)
			run := f.wantEnd(f.run(rig.PickingModel(t, 1, "pick_item").URL, "--env-timeout", test.timeout).Wait(), test.code, ending.EnvironmentError)
			rig.WantText(t, run.End.Detail, test.detail)
			f.wantOps("reset observe execute" + test.after)
		})
	}
}

func TestAProcessInheritsNoSecretAndNoDescriptor(t *testing.T) {
	t.Parallel()
	url := rig.PickingModel(t, 1, "finish").URL
	// The flag's URL replaces the file's, whose key is a secret all the same.
	f := newFixture(t, gift, "inherits", "sentinel: {heartbeat: 5s}\nmodel: {deadline: 1m, key_env: SHOP_KEY, url: '"+url+"/other'}")
	for _, name := range []string{"SHOP_KEY", "TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "OPENAI_API_KEY", "S1EDGE_DASHBOARD_TOKEN"} {
		f.Setenv(name, "hush-hush")
	}
	f.Setenv("SHOP_TOWN", "Ely")
	handle := rig.Must(os.Open(f.Path("order.yaml")))
	defer handle.Close()
	command := f.Command(f.args("run", url, "--goal", "Ship it.")...)
	command.ExtraFiles = []*os.File{handle}
	f.wantEnd(f.Launch(command).Wait(), 0, ending.GoalReached)
	rig.WantText(t, f.log.Await("descriptors"), "[0 1 2]")
	if variables := f.log.Await("variables"); strings.Contains(variables, "hush") || !strings.Contains(variables, "SHOP_TOWN=Ely") {
		t.Error(variables)
	}
}

func TestItsStandardErrorStaysText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, gift, "shouts", rig.LongTimeouts)
	exit := f.run(rig.PickingModel(t, 1, "cancel_order").URL).Wait()
	rig.WantText(t, exit.Stderr, `\x1b[2Jall\rclear`)
	if strings.ContainsAny(exit.Stdout+exit.Stderr, "\x1b\r") {
		t.Errorf("%q", exit.Stdout+exit.Stderr)
	}
}
