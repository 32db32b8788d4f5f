package ending

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// panicSite names the innermost frames of the panic that is being recovered.
func panicSite() string {
	const aboveThePanic, shown = 3, 4
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(aboveThePanic, callers[:])])
	var sites []string
	for more := true; more && len(sites) < shown; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			sites = append(sites, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(sites, " < ")
}
