package bridge

import (
	"fmt"
	"sync"
	"time"
)

// quietTime is how long a label is kept out of the log after it appears.
const quietTime = 10 * time.Second

// A throttledLog keeps a fleet that fails all at once from filling a disk.
type throttledLog struct {
	mu     sync.Mutex
	write  func(label, text string) // nil once closed
	labels map[string]repeats
}

type repeats struct {
	written time.Time
	skipped int
}

func newThrottledLog(write func(label, text string)) *throttledLog {
	return &throttledLog{write: write, labels: map[string]repeats{}}
}

// print is for what is rare by nature.
func (l *throttledLog) print(label, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.write != nil {
		l.write(label, text)
	}
}

// printThrottled is for what a robot can cause at will.
func (l *throttledLog) printThrottled(now time.Time, label, robot, problem string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.labels[label]
	if l.write == nil || now.Sub(last.written) < quietTime {
		l.labels[label] = repeats{last.written, last.skipped + 1}
		return
	}
	l.labels[label] = repeats{written: now}
	text := fmt.Sprintf("robot %.64q: %s", robot, problem)
	if last.skipped > 0 {
		text += fmt.Sprintf(" (and %d more since the last such line)", last.skipped)
	}
	l.write(label, text)
}

func (l *throttledLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write = nil
}
