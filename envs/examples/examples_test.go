package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/envs/examples"
	"s1edge/envs/robot"
)

func TestEveryExampleLoadsAsWrittenAndHasRules(t *testing.T) {
	unlisted, _ := filepath.Glob("*.yaml")
	for _, example := range examples.All() {
		folder := t.TempDir()
		if written, err := example.Write(folder); err != nil || !slices.Equal(written, example.Files) {
			t.Fatalf("%s wrote %v, %v", example.Name, written, err)
		}
		file, err := robot.Load(filepath.Join(folder, example.Files[0]))
		if err != nil {
			t.Fatal(err)
		}
		if task, err := file.Task(""); err != nil || len(file.Rules(task)) == 0 {
			t.Errorf("%s has no first task with rules (%v)", example.Name, err)
		}
		unlisted = slices.DeleteFunc(unlisted, func(name string) bool { return slices.Contains(example.Files, name) })
	}
	if len(unlisted) > 0 {
		t.Errorf("All leaves out %v", unlisted)
	}
}

func TestWriteOverwritesNothing(t *testing.T) {
	folder := t.TempDir()
	calibration := filepath.Join(folder, "so101.json")
	arm, _ := examples.Find("arm")
	if err := os.WriteFile(calibration, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	written, err := arm.Write(folder)
	if kept, _ := os.ReadFile(calibration); err != nil || string(kept) != "mine" || !slices.Equal(written, []string{"arm.yaml"}) {
		t.Errorf("wrote %v (%v), and the calibration is %.20q", written, err, kept)
	}
	if _, err := arm.Write(folder); !strings.Contains(fmt.Sprint(err), "arm.yaml exists already") {
		t.Errorf("a second time: %v", err)
	}
}

func TestFindSuggestsAName(t *testing.T) {
	if _, err := examples.Find("arms"); !strings.Contains(fmt.Sprint(err), `did you mean "arm"?`) {
		t.Error(err)
	}
}
