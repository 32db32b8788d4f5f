package robot

import (
	"context"

	"s1edge/drivers/driver"
	"s1edge/runtime/trace"
)

// Lesson is an older name.
//
// Deprecated: use Teach.
type Lesson = Teach

// Hands is an older name.
//
// Deprecated: use Manual.
type Hands = Manual

// NewLesson is an older name.
//
// Deprecated: use NewTeach.
func NewLesson(path, device, place string, more ...driver.Driver) (*Teach, error) {
	return NewTeach(path, device, place, more...)
}

// Hands is an older name.
//
// Deprecated: use Manual.
func (r *Robot) Hands() Manual { return r.Manual() }

// Tend is an older name.
//
// Deprecated: use Idle.
func (r *Robot) Tend(ctx context.Context, connect bool) { r.Idle(ctx, connect) }

// KeepWatch is an older name.
//
// Deprecated: use RunSentinel.
func KeepWatch(watch func(trace.Record), more ...driver.Driver) error {
	return RunSentinel(watch, more...)
}
