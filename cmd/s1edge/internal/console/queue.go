package console

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// queueLength is how far a reader may fall behind before it loses lines.
	queueLength = 1024
	// largestBurst lets a slow reader show that it is still reading.
	largestBurst = 4096
	// stallLimit is how long a closing queue waits for a reader that takes nothing.
	stallLimit = 2 * time.Second
)

// A queue writes on a goroutine of its own, so that a terminal or a pipe that
// is blocked or closed holds up nothing else.
type queue struct {
	texts    chan func() string
	progress chan struct{} // closed when all is written
	dropped  atomic.Int64

	mu     sync.Mutex
	closed bool // news can come after the end
}

func newQueue(out, complaints io.Writer) *queue {
	q := &queue{texts: make(chan func() string, queueLength), progress: make(chan struct{}, 1)}
	go func() {
		defer close(q.progress)
		for text := range q.texts {
			burst := []byte(text())
			for len(q.texts) > 0 && len(burst) < largestBurst {
				burst = append(burst, (<-q.texts)()...)
			}
			_, _ = out.Write(burst) // the trace is the record; this is a courtesy
			if dropped := q.dropped.Swap(0); dropped > 0 {
				fmt.Fprintf(complaints, "s1edge: the output fell behind and lost %d records; the trace has them all\n", dropped)
			}
			select {
			case q.progress <- struct{}{}:
			default:
			}
		}
	}()
	return q
}

func (q *queue) add(text string) { q.addLater(func() string { return text }) }

// addLater leaves the wording to the writer's goroutine.
func (q *queue) addLater(text func() string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	select {
	case q.texts <- text:
	default:
		q.dropped.Add(1)
	}
}

func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	close(q.texts)
	q.mu.Unlock()
	for writing := true; writing; {
		select {
		case _, writing = <-q.progress:
		case <-time.After(stallLimit):
			return
		}
	}
}
