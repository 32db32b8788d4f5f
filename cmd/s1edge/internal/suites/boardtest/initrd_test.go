package boardtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

// makeInitrd writes the board's whole file system, and returns its path.
func makeInitrd(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	guest := filepath.Join(folder, "init")
	build := exec.Command("go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", guest, "./guest")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}

	var archive cpio
	for name, path := range map[string]string{"init": guest, "s1edge": rig.CrossBuild(t, "GOARCH=arm64")} {
		archive.add(name, []byte(rig.ReadFile(t, path)))
	}
	for name, text := range files {
		archive.add(name, []byte(text))
	}
	archive.add("TRAILER!!!", nil)
	path := filepath.Join(folder, "initrd")
	rig.Check(t, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

// A cpio is an archive in the "newc" format, which the kernel unpacks.
type cpio struct{ bytes.Buffer }

func (c *cpio) add(name string, data []byte) {
	const mode, links, size, nameSize = 1, 4, 6, 11
	c.WriteString("070701")
	for _, field := range [13]int{mode: syscall.S_IFREG | 0o755, links: 1, size: len(data), nameSize: len(name) + 1} {
		fmt.Fprintf(c, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), data} {
		c.Write(part)
		c.Write(make([]byte, -c.Len()&3))
	}
}
