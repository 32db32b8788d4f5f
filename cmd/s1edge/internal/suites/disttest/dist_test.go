// Package disttest tests what `make dist` writes. Run it with `make test-dist`.
package disttest

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var dist = flag.String("dist", "", "the `folder` that `make dist` wrote")

func TestMain(m *testing.M) { rig.Main(m) }

func released(t *testing.T, pattern string) string {
	t.Helper()
	if *dist == "" {
		t.Skip("it needs the packages; run `make test-dist`")
	}
	found, _ := filepath.Glob(filepath.Join(*dist, pattern))
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

func run(t *testing.T, folder, program string, args ...string) string {
	t.Helper()
	command := exec.Command(rig.Need(t, program), args...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func unpack(t *testing.T, architecture string) string {
	root := t.TempDir()
	run(t, root, "dpkg-deb", "--raw-extract", released(t, "s1edge_*_"+architecture+".deb"), ".")
	return root
}

// quickStart runs the two commands of a new user, in an empty folder.
func quickStart(t *testing.T, program ...string) {
	workspace := rig.NewFor(t, program...)
	workspace.Run("init", "arm").Want(t, 0)
	workspace.Run("run", "arm.yaml", "--sim").Want(t, 0, "red block at middle")
}

func TestEachPackageRunsTheQuickStart(t *testing.T) {
	for architecture, emulator := range map[string][]string{"amd64": {"qemu-x86_64-static"}, "arm64": {"qemu-aarch64-static"}, "armhf": {"qemu-arm-static", "-cpu", "arm1176"}} {
		t.Run(architecture, func(t *testing.T) {
			root := unpack(t, architecture)
			binary, unpacked := filepath.Join(root, "usr/bin/s1edge"), t.TempDir()
			run(t, unpacked, "tar", "--strip-components=1", "-xf", released(t, "s1edge_*_"+architecture+".tar.gz"))
			run(t, unpacked, "cmp", "s1edge", binary)
			if info, _ := os.Stat(binary); architecture == "arm64" && info.Size() > 20_000_000 {
				t.Errorf("the binary has %d bytes, want 20 MB at most", info.Size())
			}
			if t.Parallel(); architecture == runtime.GOARCH {
				quickStart(t, binary)
			} else {
				quickStart(t, append([]string{rig.Need(t, emulator[0])}, append(emulator[1:], binary)...)...)
			}
		})
	}
}

func TestGoInstallRunsTheQuickStart(t *testing.T) {
	released(t, "SHA256SUMS")
	bin := t.TempDir()
	run(t, rig.Source("."), "env", "GOBIN="+bin, "go", "install", "./cmd/s1edge")
	t.Parallel()
	quickStart(t, filepath.Join(bin, "s1edge"))
}

func TestTheChecksumsCoverEveryFile(t *testing.T) {
	if checked := run(t, *dist, "sha256sum", "--check", released(t, "SHA256SUMS")); strings.Count(checked, ": OK") != 6 {
		t.Error(checked)
	}
}

func TestSystemdAcceptsTheUnitAndItsUser(t *testing.T) {
	root := unpack(t, "amd64")
	// The unit is checked where it would be installed, beside the system's own.
	run(t, root, "cp", "-rn", "/lib/systemd/system", "lib/systemd/")
	if said := run(t, root, "systemd-analyze", "verify", "--root="+root, "--man=no", "s1edge@arm.service"); strings.Contains(said, "s1edge") {
		t.Error(said)
	}
	// Exposure goes from 0 to 100. A unit with no hardening has 96.
	run(t, root, "systemd-analyze", "security", "--offline=yes", "--root="+root, "--threshold=30", "s1edge@arm.service")
	run(t, root, "systemd-sysusers", "--root="+root, "s1edge.conf")
	groups, _ := os.ReadFile(filepath.Join(root, "etc/group"))
	if strings.Count(string(groups), ":s1edge\n") != 4 {
		t.Errorf("the groups are:\n%s", groups)
	}
	run(t, root, "sh", "-n", "DEBIAN/postinst", "DEBIAN/prerm")
	run(t, root, "test", "-s", "lib/udev/rules.d/60-s1edge.rules", "-a", "-s", "usr/share/bash-completion/completions/s1edge")
}
