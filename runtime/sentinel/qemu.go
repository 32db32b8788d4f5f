package sentinel

import (
	"os"
	"path/filepath"
	"strings"
)

// underQEMU reports whether this program was started as `qemu-ARCH PROGRAM`, where
// the kernel cannot start it again. That must be known without trying: the child
// of a failed exec exits, for which qemu takes its lock on thread creation, and if
// another thread held that lock at the fork, both child and parent wait for ever.
// A program that the kernel itself gave to qemu keeps its own name, and can be started.
func underQEMU() bool {
	name, _ := os.ReadFile("/proc/self/comm")
	return strings.HasPrefix(string(name), "qemu-") && !strings.HasPrefix(filepath.Base(os.Args[0]), "qemu-")
}
