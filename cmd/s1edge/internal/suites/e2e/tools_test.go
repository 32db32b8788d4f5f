package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
)

var strictHoming = rig.Edit{Old: "  go_home:\n", New: "  go_home:\n    gate: 0.99\n"}

func TestToolsForPeople(t *testing.T) {
	t.Parallel()
	a := newArm(t, strictHoming)
	exit := a.Run("tools", "arm.yaml")
	exit.Want(t, 0)
	rig.WantText(t, exit.Stdout,
		"pick  destructive, needs 0.90", "place  destructive, needs 0.90", "go_home  destructive, needs 0.99",
		"because arm.release moves", "not arm.holding", `pad: left | middle | right, when memory[pad] != "nothing"`,
		"arm.move(pose=above_${pad})", "servos_cool: arm.temperature < 65", "arm (feetech): Brakes each joint")
	a.wantUntouched()
}

func TestToolsAsJSON(t *testing.T) {
	t.Parallel()
	a := newArm(t, strictHoming)
	exit := a.Run("tools", "arm.yaml", "--json", "--gate", "destructive=0.95")
	exit.Want(t, 0)
	var tools console.Tools
	rig.Check(t, json.Unmarshal([]byte(exit.Stdout), &tools))
	thresholds := map[string]float64{"pick": 0.95, "place": 0.95, "go_home": 0.99}
	if len(tools.Actions) != len(thresholds) || len(tools.Devices) != 1 || tools.Devices[0].Stop == "" {
		t.Fatalf("tools are %+v", tools)
	}
	for _, tool := range tools.Actions {
		if tool.Threshold != thresholds[tool.Name] || tool.Risk != action.Destructive || tool.Why == "" || tool.When == "" || len(tool.Steps) == 0 {
			t.Errorf("%s is %+v", tool.Name, tool)
		}
	}
	if strings.Contains(exit.Stdout, "null") {
		t.Error("an empty list is null, which a reader cannot loop over")
	}
	a.wantUntouched()
}
