package boards

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

var (
	clockSet    atomic.Bool // it stays so, since a clock that has lost its network drifts only slowly
	keepsItsOwn = sync.OnceValue(func() bool { return len(Detect().Pins) == 0 })
)

// Now returns the time of day, and whether the clock has been set. A Pi or a Jetson starts
// at the time of its last shutdown, so there that takes NTP, or a real-time clock that agrees.
func Now() (now time.Time, set bool) {
	const builtIn = 2026
	if now = time.Now(); now.Year() < builtIn {
		return now, false
	}
	if !clockSet.Load() {
		state, err := unix.Adjtimex(new(unix.Timex))
		_, timesyncd := os.Stat("/run/systemd/timesync/synchronized") // a service may not be allowed to ask the kernel
		text, _ := os.ReadFile("/sys/class/rtc/rtc0/since_epoch")
		rtc, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		clockSet.Store(keepsItsOwn() || err == nil && state != unix.TIME_ERROR || timesyncd == nil || now.Sub(time.Unix(rtc, 0)).Abs() < time.Minute)
	}
	return now, clockSet.Load()
}
