package dashboard

import (
	"fmt"
	"net/http"
)

const (
	maxBrowsers = 64
	// maxCommands bounds what can be ahead of a stop on the way to the broker.
	maxCommands = 32
	// maxReaders bounds the work on past runs, which shares a small board with its robot.
	maxReaders = 4
)

// A quota bounds one kind of work. Past it a request is refused at once, and
// none queues. A stop needs no quota.
type quota chan struct{}

func (q quota) take() bool {
	select {
	case q <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q quota) release() { <-q }

func (q quota) limit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !q.take() {
			refuse(w, http.StatusTooManyRequests, fmt.Errorf("the dashboard is busy with %d requests of this kind; try again when they have been answered", cap(q)))
			return
		}
		defer q.release()
		next(w, r)
	}
}
