package livetest

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/model/modeltest"
)

// knownDeviations are the requirements that the stand-in breaks on purpose.
var knownDeviations = map[string]string{
	"request.structured-text": "not every server takes it",
	"request.unknown-fields":  "Jev refuses them",
	"noul.criteria":           "not every server takes null",
	"noul.no-instructions":    "not every server takes it",
	"choice.null-description": "not every server takes it",
	"choice.options":          "not every server takes over 26",
	"confidence.formula":      "it equals the probability, so that a test sets the weakest judgment with one number",
	"errors.validation-shape": "400 and 422 both occur",
	"http.models":             "s1edge never asks",
}

// The other tests trust the stand-in, so a conformance suite that others wrote checks it.
func TestTheStandInSpeaksTheProtocol(t *testing.T) {
	needLive(t)
	server := modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return rig.Answer(r, nil, 0.9)
	})
	path := filepath.Join(t.TempDir(), "report.json")
	suite := exec.Command(filepath.Join(*folder, "venv/bin/jevcompat"), "test", strings.TrimSuffix(server.URL, "/v1/systemone"), "--json", path)
	printed, failure := suite.CombinedOutput() // it exits 1 for the known deviations

	var report struct{ Results []struct{ ID, Status string } }
	data, _ := os.ReadFile(path)
	if err := json.Unmarshal(data, &report); err != nil {
		t.Fatalf("there is no report: %v\n%s", failure, printed)
	}
	byStatus := map[string][]string{}
	for _, result := range report.Results {
		byStatus[result.Status] = append(byStatus[result.Status], result.ID)
	}
	failed := slices.Sorted(slices.Values(byStatus["fail"]))
	if !slices.Equal(failed, slices.Sorted(maps.Keys(knownDeviations))) || !slices.Contains(byStatus["pass"], "dropin.sdk-python") {
		t.Errorf("it fails %q:\n%s", failed, printed)
	}
	t.Logf("%d requirements are met, %d are broken on purpose, and %d were not tested", len(byStatus["pass"]), len(failed), len(byStatus["skip"]))
}
