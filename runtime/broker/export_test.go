package broker

// Writing reports whether a write has the connection to itself.
func (c *Client) Writing() bool {
	live, _, _ := c.state()
	if live != nil && live.writing.TryAcquire(1) {
		live.writing.Release(1)
		return false
	}
	return live != nil
}
