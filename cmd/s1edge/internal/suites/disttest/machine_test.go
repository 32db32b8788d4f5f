package disttest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
)

// A machine is a Debian under qemu, with no network. Its root shell is on a serial port.
type machine struct {
	*testing.T
	shell   *os.File
	replies *bufio.Reader
}

// boot starts a root of `.ci/systemd-root`, with files in its /test, and an FTDI adapter that leads to port.
func boot(t *testing.T, root, port string, files ...string) machine {
	folder := t.TempDir()
	rig.Check(t, os.CopyFS(filepath.Join(folder, "test"), os.DirFS("testdata")))
	run(t, folder, "cp", append(files, "test")...)
	run(t, folder, "sh", "-ec", `cat "$0" >initrd; find test | cpio -o -H newc >>initrd`, root)

	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	rig.Check(t, err)
	ours, theirs := os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
	defer theirs.Close()
	qemu := exec.CommandContext(t.Context(), rig.Need(t, "qemu-system-x86_64"), "-m", "1536", "-nic", "none", "-display", "none", "-no-reboot",
		"-kernel", filepath.Join(filepath.Dir(root), "vmlinuz"), "-initrd", "initrd",
		"-append", "console=ttyS0 quiet panic=-1 cryptomgr.notests rdinit=/test/init systemd.wants=shell.service",
		// A busy machine's clock counts its instructions, so that a slow host makes it miss no deadline.
		"-icount", "shift=1",
		"-serial", "file:console", "-chardev", "socket,id=shell,fd=3", "-serial", "chardev:shell",
		"-device", "qemu-xhci", "-chardev", "serial,id=robot,path="+port, "-device", "usb-serial,chardev=robot")
	qemu.Dir, qemu.Stderr, qemu.ExtraFiles = folder, os.Stderr, []*os.File{theirs}
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	rig.Check(t, qemu.Start())
	t.Cleanup(func() {
		_, _ = qemu.Wait(), ours.Close()
		if console, _ := os.ReadFile(filepath.Join(folder, "console")); t.Failed() {
			t.Logf("the console:\n%s", console)
		}
	})
	m := machine{t, ours, bufio.NewReader(ours)}
	m.reply("boot")
	return m
}

// sh runs a line, which must succeed and print each of parts.
func (m machine) sh(line string, parts ...string) string {
	m.Helper()
	_, err := fmt.Fprintln(m.shell, line)
	rig.Check(m.T, err)
	printed := m.reply(line)
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			m.Errorf("%s did not print %q:\n%s", line, part, printed)
		}
	}
	return printed
}

// await waits for a line to succeed.
func (m machine) await(line string) {
	m.Helper()
	m.sh(fmt.Sprintf("for try in $(seq 200); do %s && exit; sleep 0.3; done; exit 1", line))
}

func (m machine) reply(to string) (printed string) {
	m.Helper()
	rig.Check(m.T, m.shell.SetReadDeadline(time.Now().Add(10*time.Minute)))
	for {
		line, err := m.replies.ReadString('\n')
		status, ended := strings.CutPrefix(line, "exit status ")
		if err != nil || ended && status != "0\n" {
			m.Fatalf("%s failed (%v):\n%s%s", to, err, printed, line)
		} else if ended {
			return strings.TrimSpace(printed)
		}
		printed += line
	}
}
