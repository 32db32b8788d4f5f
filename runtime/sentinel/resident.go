package sentinel

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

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
