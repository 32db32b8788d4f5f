package loop

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

// writeDeadline is how long the trace may take over one record. SD cards stall
// for most of a second now and then; longer than this is a hung disk.
const writeDeadline = 2 * time.Second

// A recorder writes the trace, and tells the watcher. After one failure it
// writes no more, so that a trace never has a hole in the middle.
type recorder struct {
	trace  io.Writer
	images ImageStore
	watch  func(trace.Record, []byte)

	mu       sync.Mutex
	broken   error
	attached frames
}

// attach has frames stored along with the next record. So a slow disk ages no frame, and holds up no guard's stop.
func (r *recorder) attach(pictures frames) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.images != nil {
		r.attached = pictures
	}
}

func (r *recorder) record(record trace.Record) error {
	return r.recordWhile(context.Background(), record)
}

// recordWhile drops the record if ctx is done. So a goroutine that the run has
// abandoned cannot write after the run's end.
func (r *recorder) recordWhile(ctx context.Context, record trace.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	line, err := trace.Encode(record)
	if err != nil {
		return ending.Because(ending.TraceError, "cannot encode a record of the trace: %v", err)
	}
	if r.broken == nil {
		r.broken = r.write(line)
	}
	// A decision that is not in the trace will not run, nor will such a success stand, so nobody is told of either.
	_, isDecision := record.(*trace.Decision)
	end, isEnd := record.(*trace.End)
	if needsTrace := isDecision || isEnd && end.Status == ending.Completed; r.broken == nil || !needsTrace {
		r.watch(record, line)
	}
	return r.broken
}

func (r *recorder) write(line []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeDeadline)
	defer cancel()
	pictures := r.attached
	r.attached = frames{}
	err := bounded(ctx, 0, func(context.Context) error {
		for i, image := range pictures.named {
			if err := r.images.KeepImage(image.SHA256, pictures.sent[i].JPEG); err != nil {
				return err
			}
		}
		_, err := r.trace.Write(line)
		return err
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return ending.Because(ending.TraceError, "the trace could not be written within %s", writeDeadline)
	default:
		return ending.Because(ending.TraceError, "cannot write the trace: %v", err)
	}
}
