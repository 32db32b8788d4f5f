package sentinel

import (
	"time"

	"golang.org/x/sys/unix"
)

// The monotonic clock stands still while the computer is suspended, so on waking every reading,
// token and answer would pass for fresh. The boot clock goes on.

// timeSuspended returns bounds on how long the computer has been suspended since it booted.
// They are apart by as long as this thread was held up between the clocks.
func timeSuspended() (least, most time.Duration) {
	before, boot, after := readClock(unix.CLOCK_MONOTONIC), readClock(unix.CLOCK_BOOTTIME), readClock(unix.CLOCK_MONOTONIC)
	return boot - after, boot - before
}

func readClock(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // every kernel that Go runs on has both
	return time.Duration(now.Nano())
}
