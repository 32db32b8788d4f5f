package broker

// Writing reports whether a write has the connection to itself.
func (c *Client) Writing() bool {
	live, _, _ := c.state()
	return live != nil && len(live.turn) > 0
}
