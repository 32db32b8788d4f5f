package policy

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
	"time"
)

const (
	longestLine = 4096
	// backlog is how many lines may wait to be written, so that a busy host does not lose the one between two steps.
	backlog = 4
	// A policy's lines are read at 20,000 a second at most, so that a flood cannot take a processor from the arm.
	burst, burstTime = 200, 10 * time.Millisecond
)

// A client is a connected policy. Its numbers are under the socket's lock.
type client struct {
	conn   net.Conn
	next   chan State
	told   uint64 // the latest seq that it has been sent
	echoed uint64 // the latest that it has sent back since its last `done`
}

// A message is a line from a policy. The pointers tell null from zero.
type message struct {
	Seq    uint64              `json:"seq"`
	Joints map[string]*float64 `json:"joints"`
	Done   bool                `json:"done"`
}

func (s *Socket) write(c *client) {
	lines := json.NewEncoder(c.conn)
	for state := range c.next {
		s.mu.Lock()
		c.told = state.Seq
		s.mu.Unlock()
		_ = lines.Encode(state) // read finds that it has gone, after any `done` that it left
	}
}

func (s *Socket) read(c *client) {
	defer s.dismiss(c)
	lines, began, overlong := bufio.NewReaderSize(c.conn, longestLine), time.Now(), false
	for count := 1; ; count++ {
		if count%burst == 0 {
			time.Sleep(burstTime - time.Since(began))
			began = time.Now()
		}
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			overlong = true
			continue
		}
		var m message
		if overlong || err != nil || json.Unmarshal(line, &m) != nil {
			m, overlong = message{}, false
		}
		if len(line) > 0 {
			s.receive(c, m)
		}
		if err != nil {
			return
		}
	}
}

func (s *Socket) receive(c *client, m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.Seq > 0 {
		c.echoed = m.Seq
	}
	step := s.step
	if m.Done {
		// It needs no seq, so it is for this step only if the policy has been told of that, and was not last at work on another.
		if step != nil && c.told >= step.first && (c.echoed == 0 || c.echoed >= step.first) {
			step.done = true
		}
		c.echoed = 0
	} else if step != nil && !step.done {
		step.offer(m)
	}
}

func (s *Socket) dismiss(c *client) {
	_ = c.conn.Close() // it has gone
	s.mu.Lock()
	defer s.mu.Unlock()
	close(c.next)
	if s.client = nil; s.step != nil && c.told >= s.step.first {
		s.step.left = true
	}
}
