package rig

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// MiB returns a size from a process's status, such as VmHWM, or 0 once it has ended.
func MiB(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	var kB float64
	_, _ = fmt.Sscan(rest, &kB)
	return kB / 1024
}

// PeakMiB waits for the process to end, and returns its peak resident memory.
// It polls, since the kernel's own account of a child includes its parent's.
func (p *Process) PeakMiB() (peak float64) {
	for {
		peak = max(peak, MiB(p.Pid(), "VmHWM"))
		select {
		case <-p.exited:
			return peak
		case <-time.After(2 * time.Millisecond):
		}
	}
}
