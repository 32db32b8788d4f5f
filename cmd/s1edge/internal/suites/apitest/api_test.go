// Package apitest uses the built binary's HTTP API as docs/http.md says to.
package apitest

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

var schemathesis = flag.String("schemathesis", "", "the path of that program, as `make test-api` gives it")

const token = "0123456789abcdef"

func TestMain(m *testing.M) { rig.Main(m) }

func ask(t testing.TB, method, address, body string) []byte {
	t.Helper()
	request := rig.Must(http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	return rig.Must(io.ReadAll(response.Body))
}

// A place serves an arm, and returns the address of a dashboard that has heard it.
type place func(t *testing.T, a *rig.ArmExample, flags ...string) (site string, robot *rig.Process)

var places = map[string]place{
	"own": func(_ *testing.T, a *rig.ArmExample, flags ...string) (string, *rig.Process) {
		robot := a.Serve(append(flags, "--listen", "127.0.0.1:0")...)
		return robot.DashboardURL(), robot
	},
	"fleet": func(t *testing.T, a *rig.ArmExample, flags ...string) (string, *rig.Process) {
		url := brokertest.Start(t).URL
		site := a.Start("dashboard", "--broker", url, "--listen", "127.0.0.1:0").DashboardURL()
		peer := brokertest.Join(t, broker.Config{URL: url}, "s1edge/v1/arm/#")
		robot := a.Serve(append(flags, "--broker", url)...)
		for !strings.Contains(string(ask(t, http.MethodGet, site+"/api/robots/arm", "")), `"live":true`) {
			peer.Next(func(broker.Message) bool { return true })
		}
		return site, robot
	},
}

// wantGuide runs the guide's three lines as they stand, but for the address.
func wantGuide(t *testing.T, site string, succeeds bool, parts ...string) {
	t.Helper()
	lines := regexp.MustCompile("(?s)```sh\n(token=.*?)```").FindStringSubmatch(rig.ReadSource(t, "docs/http.md"))[1]
	if strings.Count(lines, "\n") != 3 {
		t.Fatalf("these are not three lines:\n%s", lines)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", lines)
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "arm=" + site + "/api/robots/arm"}
	output, err := shell.CombinedOutput()
	if (err == nil) != succeeds {
		t.Errorf("the script ended with %v:\n%s", err, output)
	}
	rig.WantText(t, string(output), parts...)
}

func eachPlace(t *testing.T, test func(*testing.T, place)) {
	t.Parallel()
	rig.Need(t, "curl")
	rig.Need(t, "jq")
	rig.Each(t, places, test)
}

func TestTheGuidesThreeLinesRunATask(t *testing.T) {
	eachPlace(t, func(t *testing.T, serve place) {
		a := rig.NewArmExample(t, rig.FastArm, rig.LongDeadline)
		site, _ := serve(t, a, "--model", "rules")
		wantGuide(t, site, true, `"outcome": "completed"`)
		a.WantBlock("red block", "middle")
		a.WantHeld()

		ask(t, http.MethodPost, site+"/api/robots/arm/command", `{"command":"stop"}`)
		wantGuide(t, site, false, "the robot is stopped") // and the last run's success is not this one's
	})
}

func TestTheGuidesThreeLinesFailOnAHandoff(t *testing.T) {
	eachPlace(t, func(t *testing.T, serve place) {
		a := rig.NewArmExample(t, rig.FastArm, rig.LongDeadline)
		site, _ := serve(t, a, "--model-url", rig.ModelURL(t, rig.Escalate))
		wantGuide(t, site, false, `"outcome": "waiting"`, "escalation_requested")
		a.WantBlock("red block", "left")
	})
}

func TestSchemathesisFindsNothing(t *testing.T) {
	if *schemathesis == "" {
		t.Skip("`make test-api` runs it")
	}
	rig.Each(t, places, func(t *testing.T, serve place) {
		a := rig.NewArmExample(t, rig.FastArm, rig.LongDeadline)
		a.Setenv("S1EDGE_DASHBOARD_TOKEN", token)
		site, _ := serve(t, a, "--model", "rules")
		var status struct{ Token string }
		rig.Check(t, json.Unmarshal(ask(t, http.MethodGet, site+"/api/robots/arm", ""), &status))
		started := ask(t, http.MethodPost, site+"/api/robots/arm/command", `{"command":"start","token":"`+status.Token+`"}`)
		rig.WantText(t, string(started), `"run"`) // so that there is one to ask about
		command := exec.CommandContext(t.Context(), *schemathesis, "--config-file", rig.Must(filepath.Abs("schemathesis.toml")),
			"run", site+"/api/openapi.yaml", "--header", "Authorization: Bearer "+token)
		command.Dir, command.Env = t.TempDir(), []string{"NO_COLOR=1"} // so, no proxy
		command.Stdout, command.Stderr = t.Output(), t.Output()
		rig.Check(t, command.Run())
	})
}
