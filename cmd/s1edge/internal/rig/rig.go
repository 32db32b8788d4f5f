// Package rig runs the built s1edge binary in tests and benchmarks, in a
// scratch folder, against emulators that the test can see and sabotage.
package rig

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// waitLimit bounds every wait, so that a hang fails with the output so far. No
// test that passes comes near it.
const waitLimit = 2 * time.Minute

// Main is the TestMain of a package that uses the rig.
func Main(m *testing.M) {
	// The tests mostly wait on emulated motion, so more can run than there are cores.
	_ = flag.Set("test.parallel", "8") // -parallel is parsed later, and wins
	var err error
	if buildDir, err = os.MkdirTemp("", "s1edge-rig-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// Need returns the path of a program. Without it the test is skipped, or fails
// if S1EDGE_REQUIRE_PROGRAMS=1.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		if os.Getenv("S1EDGE_REQUIRE_PROGRAMS") == "1" {
			t.Fatalf("%s is not installed, and S1EDGE_REQUIRE_PROGRAMS=1", program)
		}
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Await returns the next value from events. what names it if it never comes.
func Await[T any](t testing.TB, what string, events <-chan T) T {
	t.Helper()
	select {
	case event := <-events:
		return event
	case <-time.After(waitLimit):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

// Each runs test on every case, as parallel subtests.
func Each[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must panics on an error. It is for set-up, and for a child process, which has no test to fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return string(data)
}

// WantText checks that text contains each of parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
