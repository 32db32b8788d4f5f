package sentinel

import (
	"os"
	"strconv"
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
