package sentinel

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// timeSlice is enough for a round of the monitor. A busy thread's is ten times as long.
const timeSlice = 200 * time.Microsecond

// askForShortSlices keeps a busy machine from holding up the heartbeat. From Linux 6.12, a thread with
// a short slice is run sooner after it wakes. It gets no greater share, so this needs no privilege.
// Older kernels ignore it. Later threads, and the sentinel, inherit it.
func askForShortSlices() {
	threads, _ := os.ReadDir("/proc/self/task") // without it, all works as on an older kernel
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attributes, err := unix.SchedGetAttr(id, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
			attributes.Runtime = uint64(timeSlice)
			_ = unix.SchedSetAttr(id, attributes, 0)
		}
	}
}

// keepProgramResident keeps a busy disk from holding up the heartbeat. The kernel drops pages
// of a program that it has not used lately, and a thread that needs one again waits for the
// disk, as do all the others at the next collection. This locks only the pages that are in
// use, so it takes no more memory. A part that does not fit in RLIMIT_MEMLOCK is left as it is.
func keepProgramResident() {
	const onFault = 1 // MLOCK_ONFAULT
	program, _ := os.Readlink("/proc/self/exe")
	mappings, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(mappings)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &from, &to); err == nil && strings.HasSuffix(line, " "+program+"\n") {
			_, _, _ = unix.Syscall(unix.SYS_MLOCK2, from, to-from, onFault)
		}
	}
}

// underQEMU reports whether this program was started as `qemu-ARCH PROGRAM`, where
// the kernel cannot start it again. That must be known without trying: the child
// of a failed exec exits, for which qemu takes its lock on thread creation, and if
// another thread held that lock at the fork, both child and parent wait for ever.
// A program that the kernel itself gave to qemu keeps its own name, and can be started.
func underQEMU() bool {
	name, _ := os.ReadFile("/proc/self/comm")
	return strings.HasPrefix(string(name), "qemu-") && !strings.HasPrefix(filepath.Base(os.Args[0]), "qemu-")
}
