package cli

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"s1edge/runtime/supervise"
)

func isService() bool { return os.Getenv("NOTIFY_SOCKET") != "" }

// tellSystemd says that the robot is ready, and then how it stands, for as long
// as its supervisor and its readings answer. Outside a service it does nothing.
func tellSystemd(ctx context.Context, supervisor *supervise.Supervisor) {
	if told, _ := daemon.SdNotify(false, daemon.SdNotifyReady); !told {
		return
	}
	allowed, _ := daemon.SdWatchdogEnabled(false)
	for due := time.Tick(allowed / 4); ctx.Err() == nil; { // never, with no watchdog
		status, changed := supervisor.Status()
		news := strings.Join(strings.Fields(string(status.State)+" "+string(status.Reason)+" "+supervisor.Readings().Fault), " ")
		_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog+"\nSTATUS="+news) // one that is lost is made up for by the next
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}
