package sentinel

import (
	"errors"
	"fmt"
	"time"

	"s1edge/runtime/trace"
)

// concludeDeadline keeps a sentinel from waiting for ever on a hung disk.
const concludeDeadline = 10 * time.Second

// Report shows a stop to watch, then ends the trace with it, and shows that end too.
func (loss *Loss) Report(stopped *trace.Stop, watch func(trace.Record)) (err error) {
	watch(new(*stopped))
	if loss.Trace == "" {
		return nil
	}
	end, concluded := trace.EndOf(stopped, loss.Measured), make(chan error, 1)
	go func() { concluded <- trace.Conclude(loss.Trace, stopped, end) }()
	select {
	case err = <-concluded:
		watch(end)
	case <-time.After(concludeDeadline):
		err = errors.New("the disk does not answer")
	}
	if err != nil {
		return fmt.Errorf("the sentinel cannot end the trace %s: %w", loss.Trace, err)
	}
	return nil
}
