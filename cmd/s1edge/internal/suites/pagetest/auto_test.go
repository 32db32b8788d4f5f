package pagetest

import (
	"net/http"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestAutomaticModeIsPlainToSeeAndOnePressToLeave(t *testing.T) {
	inParallel(t)
	workspace := rig.New(t)
	file := workspace.WriteExample("greenhouse", rig.Edit{Old: "after: 1m", New: "after: 10m"}, rig.Edit{Old: "every: 1h", New: "every: 1s"})
	p := open(t, workspace.Start("serve", file, "--sim", "--auto", "--listen", anyPort, "--model-url", rig.ModelURL(t, rig.Failing(http.StatusBadRequest, "no"))).DashboardURL())
	p.awaitText(".headline", "Automatic")
	p.awaitText("main", "the task starts again in 59")
	p.awaitText(".triggers", "a retry of tend was due")
	p.screenshot("auto")
	p.retryUntil(func() { p.press("#auto-off") }, showing("main", "Off: no trigger starts anything"))
	p.wantNo(".headline", "Automatic")
	p.wantNo("main", "starts again")
	p.awaitText(".triggers", "automatic mode is off")
}
