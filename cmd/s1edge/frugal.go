package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// beFrugal is for a robot, whose board has other work for its memory. A run
// keeps about 1 MB alive, and by default the collector lets that grow to 4.
func beFrugal() {
	runtime.MemProfileRate = 0
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}
