package device

import "sync"

// A socketState outlasts the sessions, so that a fault of the arm does not hang up on its policy.
type socketState struct {
	sync.Mutex
	open bool
}

// OpenSockets lets policies connect. Only a run does, and a robot that is served.
func (set *Set) OpenSockets() error { return set.Each((*Connection).openSocket) }

func (c *Connection) openSocket() (err error) {
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.socket != nil && !c.opening.open && !c.set.ReadOnly {
		err = c.set.OpenSocket(c.Name, c.socket)
		c.opening.open = err == nil
	}
	return c.fault(err)
}
