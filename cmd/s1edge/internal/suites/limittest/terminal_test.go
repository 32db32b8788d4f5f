package limittest

import (
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestJSONHoldsNothingThatATerminalWouldObey(t *testing.T) {
	const escaped = `\u009b\u202e\u007f`
	workspace := newWorkspace(t)
	workspace.Run("init", "arm").Want(t, 0)
	workspace.Edit("arm.yaml", rig.Edit{Old: "\nactions:", New: longHeartbeat + "actions:\n  odd: {description: \"" + escaped + "\", do: [wait: 1ms]}"})
	workspace.Write("odd\u009b\u202e\x7f.yaml", workspace.Read("arm.yaml"))
	for _, args := range []string{
		"run arm.yaml --sim --timeout 1ms", "tools arm.yaml", "bench odd\u009b\u202e\x7f.yaml --model rules --seeds 1 --max-time 1ms",
	} {
		out := workspace.Run(append(strings.Fields(args), "--json")...).Stdout
		if strings.ContainsAny(out, "\u009b\u202e\x7f") || !strings.Contains(out, escaped) {
			t.Errorf("%q printed %+q", args, out)
		}
	}
}
