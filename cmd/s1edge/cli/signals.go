package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"s1edge/runtime/ending"
)

// untilSignalled returns a context that a signal cancels. The handlers stay
// for good, so that a second Ctrl-C cannot kill the process during its stop.
func untilSignalled(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	// Ctrl-Z and Ctrl-\ stop the robot too, where they would leave it unwatched. SIGABRT is systemd's watchdog.
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGABRT)
	// A standard output that is closed, or is another job's, must not end or freeze the process.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTTOU, syscall.SIGTTIN)
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		cancel(ending.Because(ending.Signal, "received %s", unix.SignalName(received)))
	}()
	return ctx
}
