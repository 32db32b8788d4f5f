package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEachLayerImportsOnlyThoseBelowIt(t *testing.T) {
	below := map[string][]string{
		"cmd": {"envs", "runtime", "drivers", "boards"}, "envs": {"runtime", "drivers", "boards"}, "drivers": {"boards"},
	}
	listing, err := exec.Command("go", "list", "-buildvcs=false", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "s1edge/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layer := func(path string) string { return strings.Split(path, "/")[1] }
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if own := layer(paths[0]); strings.HasPrefix(imported, "s1edge/") && layer(imported) != own && layer(imported) != "internal" && !slices.Contains(below[own], layer(imported)) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
