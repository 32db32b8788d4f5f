package robot_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/envs/examples"
	"s1edge/envs/robot"
)

// loadExample loads an example with more text at its end.
func loadExample(t *testing.T, name, more string) (*robot.File, error) {
	example, _ := examples.Find(name)
	folder := t.TempDir()
	_, _ = example.Write(folder)
	path := filepath.Join(folder, example.Files[0])
	text, _ := os.ReadFile(path)
	if err := os.WriteFile(path, append(text, more...), 0o600); err != nil {
		t.Fatal(err)
	}
	return robot.Load(path)
}

func worldOf(t *testing.T, file *robot.File, seed uint64) string {
	varied, err := file.Variation(seed)
	if err != nil {
		t.Fatal(err)
	}
	simulation, err := robot.Simulate(varied)
	if err != nil {
		t.Fatal(err)
	}
	defer simulation.Close()
	world := fmt.Sprint(varied.FirstMemory())
	for _, device := range varied.Devices() {
		world += simulation.World(device.Name)
	}
	return world
}

func TestSeedsVaryTheWorldAndRepeat(t *testing.T) {
	for _, name := range []string{"arm", "cart", "rover", "servo-arm", "gantry"} {
		file, err := loadExample(t, name, "")
		if err != nil {
			t.Fatal(err)
		}
		worlds := map[string]bool{}
		for seed := range uint64(8) {
			worlds[worldOf(t, file, seed)] = true
			worlds[worldOf(t, file, seed)] = true
		}
		if len(worlds) < 2 || len(worlds) > 8 {
			t.Errorf("%s has %d worlds on 8 seeds", name, len(worlds))
		}
	}
}

func TestSeedsTakeTurnsAtTheVariations(t *testing.T) {
	file, err := loadExample(t, "arm", "variations: [{memory: {middle: blue block, right: nothing}, sim: {arm: {objects: {blue block: middle}}}}]")
	if err != nil {
		t.Fatal(err)
	}
	for seed, blueAt := range []string{"right", "middle", "right", "middle"} {
		if world := worldOf(t, file, uint64(seed)); !strings.Contains(world, "blue block at "+blueAt+", red block at left") || !strings.Contains(world, blueAt+" blue block") {
			t.Errorf("seed %d: %s", seed, world)
		}
	}
}

func TestMistakesInVariationsAndTexts(t *testing.T) {
	for more, want := range map[string]string{
		"variations: [{memory: {midle: x}}]":                         `did you mean "middle"?`,
		"variations: [{sim: {arm: {objects: {red block: lft}}}}]":    `did you mean "left"?`,
		"variations: [{gate: {}}]":                                   `unknown key "gate"`,
		"texts: {in_gripper: memory.left}":                           "already means something",
		"texts: {read_output: memory.left}":                          "choose another name",
		"texts: {notes: memory.left}\non_stop: [{wait: '${notes}'}]": "notes",
	} {
		if _, err := loadExample(t, "arm", more); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", more, err)
		}
	}
}
