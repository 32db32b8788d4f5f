package e2e

import (
	"os"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/examples"
)

// The builds come before t.Parallel, so that the compiler starves no emulator.

func TestQuickStartOnARM64(t *testing.T) {
	binary := crossBuild(t, "GOARCH=arm64")
	t.Parallel()
	info, err := os.Stat(binary)
	rig.Check(t, err)
	if info.Size() > 20_000_000 {
		t.Errorf("the binary has %d bytes, want 20 MB at most", info.Size())
	}
	quickStartUnder(t, "linux/arm64)", rig.Need(t, "qemu-aarch64-static"), binary)
}

func TestQuickStartOnARMv6(t *testing.T) {
	qemu := rig.Need(t, "qemu-arm-static")
	binary := crossBuild(t, "GOARCH=arm", "GOARM=6")
	t.Parallel()
	quickStartUnder(t, "linux/arm)", qemu, "-cpu", "arm1176", binary)
}

func crossBuild(t *testing.T, target ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the cross builds")
	}
	return rig.CrossBuild(t, target...)
}

func quickStartUnder(t *testing.T, platform string, program ...string) {
	t.Helper()
	workspace := rig.NewFor(t, program...)
	rig.WantText(t, workspace.Run("version").Stdout, platform)
	arm, err := examples.Find("arm")
	rig.Check(t, err)
	rig.WantText(t, quickStart(t, workspace, arm), "red block at middle")
}
