package rig

import (
	"bytes"
	"sync"
)

// A stream keeps all that a process prints, and hands it out line by line.
type stream struct {
	mu      sync.Mutex
	text    []byte
	taken   int
	changed chan struct{} // nil once the stream has ended
}

func newStream() *stream { return &stream{changed: make(chan struct{})} }

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, data...)
	close(s.changed)
	s.changed = make(chan struct{})
	return len(data), nil
}

// end follows the last Write.
func (s *stream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = nil
}

func (s *stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

// next takes a whole line, with its line end. If there is none yet, changed
// says when to try again.
func (s *stream) next() (line string, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := s.text[s.taken:]
	line = string(rest[:bytes.IndexByte(rest, '\n')+1])
	s.taken += len(line)
	return line, s.changed
}
