package loop

import (
	"context"
	"time"

	"s1edge/runtime/ending"
)

// cancelGrace is how long a cancelled call has to return before it is abandoned.
// The stop does not wait for it either way.
const cancelGrace = time.Second

// fetch makes a call into the environment that actuates nothing.
func fetch[T any](r *Run, work func(context.Context) (T, error)) (T, error) {
	return callUnder(r.latch.Armed(), r, work)
}

// actuate makes a call under the latch's permit. It is the only way in which
// the loop lets an environment act.
func actuate[T any](r *Run, work func(context.Context) (T, error)) (T, error) {
	defer r.beginActing()()
	return callUnder(r.latch.Permit(), r, work)
}

// beginActing has the steps that follow a stop wait a moment for end.
func (r *Run) beginActing() (end func()) {
	r.acting <- struct{}{}
	return func() { <-r.acting }
}

func callUnder[T any](ctx context.Context, r *Run, work func(context.Context) (T, error)) (T, error) {
	value, err := callBounded(ctx, cancelGrace, work)
	if err == nil || isUnmet(err) {
		return value, err
	}
	return value, r.fail(err, ending.EnvironmentError)
}

// callBounded runs code that is not ours: not at all if ctx is done, without
// letting it panic, and for no longer than grace once ctx is done.
func callBounded[T any](ctx context.Context, grace time.Duration, work func(context.Context) (T, error)) (T, error) {
	var value, none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	returned := make(chan error, 1)
	go func() {
		returned <- ending.Catch(func() (err error) {
			value, err = work(ctx)
			return err
		})
	}()
	select {
	case err := <-returned:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-returned:
		return value, err
	case <-time.After(grace):
		return none, ctx.Err()
	}
}

// bounded is callBounded for work that returns no value.
func bounded(ctx context.Context, grace time.Duration, work func(context.Context) error) error {
	_, err := callBounded(ctx, grace, valueless(work))
	return err
}

func valueless(work func(context.Context) error) func(context.Context) (struct{}, error) {
	return func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) }
}

// catching has a listener's panic trip the latch. On a goroutine of the run's own, it would end the process ahead of the stop.
func catching[A, B any](r *Run, listener func(A, B)) func(A, B) {
	return func(a A, b B) {
		if err := ending.Catch(func() error { listener(a, b); return nil }); err != nil {
			cause := ending.Of(err, ending.InternalError)
			r.panicked.CompareAndSwap(nil, &cause)
			r.latch.Trip(cause)
		}
	}
}
