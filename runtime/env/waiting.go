package env

import "context"

type waitingKey struct{}

// SayWaiting tells whoever watches the run what its start is waiting for, in
// words that follow "waiting for". It is for Begin, with the context that Begin
// was given, and may take as long as a write to the trace.
func SayWaiting(ctx context.Context, what string) {
	if hear, listened := ctx.Value(waitingKey{}).(func(string)); listened {
		hear(what)
	}
}

// OnWaiting returns a context under which SayWaiting calls hear, from any goroutine.
func OnWaiting(ctx context.Context, hear func(what string)) context.Context {
	return context.WithValue(ctx, waitingKey{}, hear)
}
