package robot

import (
	"context"

	"s1edge/drivers/driver"
	"s1edge/runtime/trace"
)

// Deprecated: use Teach.
type Lesson = Teach

// Deprecated: use Manual.
type Hands = Manual

// Deprecated: use NewTeach.
func NewLesson(path, device, place string, more ...driver.Driver) (*Teach, error) {
	return NewTeach(path, device, place, more...)
}

// Deprecated: use Manual.
func (r *Robot) Hands() Manual { return r.Manual() }

// Deprecated: use Idle.
func (r *Robot) Tend(ctx context.Context, connect bool) { r.Idle(ctx, connect) }

// Deprecated: use RunSentinel.
func KeepWatch(watch func(trace.Record), more ...driver.Driver) error {
	return RunSentinel(watch, more...)
}
