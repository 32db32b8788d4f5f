package boardtest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
)

// waitLimit bounds every wait, so that a hang fails with the console's output.
const waitLimit = 4 * time.Minute

// A machine is qemu's Raspberry Pi 3. It has no network.
type machine struct {
	console net.Conn
	lines   *bufio.Reader
	monitor net.Conn
	replies *json.Decoder
}

// socketPair returns our end of a connection, and qemu's.
func socketPair(t *testing.T) (net.Conn, *os.File) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	rig.Check(t, err)
	file := os.NewFile(uintptr(ends[0]), "ours")
	defer file.Close()
	ours, err := net.FileConn(file)
	rig.Check(t, err)
	t.Cleanup(func() { _ = ours.Close() })
	return ours, os.NewFile(uintptr(ends[1]), "theirs")
}

func boot(t *testing.T, kernelFolder, initrd string) *machine {
	console, theirConsole := socketPair(t)
	monitor, theirMonitor := socketPair(t)
	qemu := exec.CommandContext(t.Context(), "qemu-system-aarch64", "-M", "raspi3b", "-nic", "none", "-display", "none", "-no-reboot",
		"-kernel", filepath.Join(kernelFolder, "vmlinuz"), "-dtb", filepath.Join(kernelFolder, "board.dtb"), "-initrd", initrd,
		"-append", "console=ttyS1,115200 quiet panic=-1 cryptomgr.notests",
		// A busy board's clock counts its instructions, so that a slow host makes it miss no deadline.
		"-icount", "shift=1",
		"-chardev", "socket,id=console,fd=3", "-serial", "null", "-serial", "chardev:console",
		"-chardev", "socket,id=monitor,fd=4", "-mon", "monitor,mode=control")
	qemu.Stderr, qemu.ExtraFiles = os.Stderr, []*os.File{theirConsole, theirMonitor}
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	rig.Check(t, qemu.Start())
	t.Cleanup(func() { _ = qemu.Wait() })
	_, _ = theirConsole.Close(), theirMonitor.Close()

	m := &machine{console, bufio.NewReader(console), monitor, json.NewDecoder(monitor)}
	m.ask(t, "qmp_capabilities", map[string]string{})
	return m
}

// tell gives the guest a command.
func (m *machine) tell(t *testing.T, command string) {
	t.Helper()
	_, err := fmt.Fprintln(m.console, command)
	rig.Check(t, err)
}

// await fails unless the guest's next event is that. It returns what else was printed meanwhile.
func (m *machine) await(t *testing.T, event string) (printed string) {
	t.Helper()
	rig.Check(t, m.console.SetReadDeadline(time.Now().Add(waitLimit)))
	for {
		line, err := m.lines.ReadString('\n')
		_, said, isEvent := strings.Cut(strings.TrimSpace(line), "guest: ")
		if err != nil || isEvent && said != event {
			t.Fatalf("waiting for %q (%v), the console has:\n%s%s", event, err, printed, line)
		} else if isEvent {
			return printed
		}
		printed += line
	}
}

// ask gives qemu's monitor a command, and skips its greeting and events.
func (m *machine) ask(t *testing.T, command string, arguments map[string]string) any {
	t.Helper()
	rig.Check(t, m.monitor.SetDeadline(time.Now().Add(waitLimit)))
	rig.Check(t, json.NewEncoder(m.monitor).Encode(map[string]any{"execute": command, "arguments": arguments}))
	for {
		var reply struct{ Return, Error any }
		if rig.Check(t, m.replies.Decode(&reply)); reply.Error != nil {
			t.Fatalf("the monitor refuses %s: %v", command, reply.Error)
		} else if reply.Return != nil {
			return reply.Return
		}
	}
}

func (m *machine) register(t *testing.T, address int) (value uint32) {
	t.Helper()
	dump := m.ask(t, "human-monitor-command", map[string]string{"command-line": fmt.Sprintf("xp /1wx %#x", address)})
	_, err := fmt.Sscanf(fmt.Sprint(dump), "%x: 0x%x", &address, &value)
	rig.Check(t, err)
	return value
}

// gpio describes one of GPIO 0 to 31 from the chip's registers, as in "output 1".
// qemu keeps the level that an input was last driven to.
func (m *machine) gpio(t *testing.T, number int) string {
	t.Helper()
	const functions, levels = 0x3f200000, 0x3f200034
	function := m.register(t, functions+number/10*4) >> (number % 10 * 3) & 7
	return fmt.Sprint([]string{"input", "output", "alternate"}[min(function, 2)], " ", m.register(t, levels)>>number&1)
}
