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
	return callUnder(r.latch.Permit(), r, work)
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
