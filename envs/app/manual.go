package app

import (
	"context"

	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

// Manual is a robot's arms under a person's hands, for `teach` and `relax`.
type Manual struct {
	robot.Manual
	guard *robot.Guard
}

// OpenManual claims the arm of a name, or all of a file's arms. Cancelling ctx stops them, and so does `s1edge stop`.
func (p Program) OpenManual(ctx context.Context, path, device string) (*Manual, error) {
	file, err := robot.LoadArms(path, device, p.drivers...)
	if err != nil {
		return nil, err
	}
	return OpenManualFile(ctx, file)
}

// OpenManualFile is OpenManual for the devices of a file that has been read, as a FrameTeach's has.
func OpenManualFile(ctx context.Context, file *robot.File) (_ *Manual, err error) {
	m, ready := &Manual{}, make(chan struct{})
	stop := func(cause ending.Cause) *trace.Stop { <-ready; return trace.StopOf(m.Stop(cause)) }
	// The sentinel has nothing to stop, since nothing here is a motion.
	if m.guard, err = robot.NewGuard(file, robot.GuardOptions{ReadOnly: true, Stop: stop, SentinelArgs: []string{sentinelArg}}); err != nil {
		return nil, err
	}
	m.Manual = robot.New(file, robot.Options{Dial: m.guard.Dial}).Manual()
	close(ready)
	context.AfterFunc(ctx, func() { stop(ending.Of(context.Cause(ctx), ending.Signal)) })
	return m, nil
}

// Close lets go of the arms, and leaves them as they are. They must have been stopped.
func (m *Manual) Close() {
	m.Manual.Close()
	m.guard.Close()
}
