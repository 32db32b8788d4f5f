package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const mainPackage = "s1edge/cmd/s1edge"

// Source returns the path of a file of the project. A suite runs in its own folder.
func Source(path string) string { return filepath.Join("../../../../..", path) }

// ReadSource returns the text of a file of the project.
func ReadSource(t testing.TB, path string) string {
	t.Helper()
	return ReadFile(t, Source(path))
}

var buildDir string // set by Main

var native = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return build("s1edge", nil, "-race")
	}
	return build("s1edge", nil)
})

// Binary returns the path of s1edge. It is built once, with the race detector
// if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := native()
	Check(t, err)
	return path
}

// crossBuilds has the path of each build that CrossBuild has made.
var crossBuilds = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

// CrossBuild builds s1edge as the Makefile does, once for each target, and returns
// its path. A target is such as "GOARCH=arm", "GOARM=6"; none is this machine.
func CrossBuild(t testing.TB, target ...string) string {
	t.Helper()
	crossBuilds.Lock()
	defer crossBuilds.Unlock()
	name := "s1edge-" + strings.Join(target, "-")
	if crossBuilds.paths[name] == "" {
		path, err := build(name, append([]string{"CGO_ENABLED=0", "GOOS=linux"}, target...), "-trimpath", "-ldflags=-s -w")
		Check(t, err)
		crossBuilds.paths[name] = path
	}
	return crossBuilds.paths[name]
}

// BuildTestdata builds a program from the test's own testdata, and returns its path.
func BuildTestdata(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", path, "./testdata/"+name).CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

func build(name string, env []string, flags ...string) (string, error) {
	if buildDir == "" {
		return "", errors.New("the package's TestMain must call rig.Main")
	}
	path := filepath.Join(buildDir, name)
	command := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{mainPackage})...)
	command.Env = append(os.Environ(), env...)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, dependOnSources()
}

// dependOnSources reads the folders that the binary is built from. `go test`
// notes that, and so does not reuse a result from before they changed.
func dependOnSources() error {
	folders, err := exec.Command("go", "list", "-buildvcs=false", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", mainPackage).Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	for folder := range strings.Lines(string(folders)) {
		if _, err := os.ReadDir(strings.TrimSpace(folder)); err != nil {
			return err
		}
	}
	return nil
}
