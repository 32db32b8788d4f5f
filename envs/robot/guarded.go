package robot

import "context"

// WhileGuarded returns a context that also ends if the sentinel is lost, for a
// robot that stays up between runs, when there is no heartbeat to say so.
func (g *Guard) WhileGuarded(parent context.Context) context.Context {
	if g.sentinel == nil {
		return parent
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		select {
		case <-g.sentinel.Lost():
			cancel(g.sentinel.Err())
		case <-parent.Done():
			cancel(context.Cause(parent))
		}
	}()
	return ctx
}
