package fleet

import (
	"context"
	"crypto/rand"

	"s1edge/runtime/supervise"
)

// Start is Send for a start that has its token. It also returns the command's
// fresh id, which the robot's status has as the StartID of that run.
func (f *Fleet) Start(ctx context.Context, robot string, start supervise.Command) (id string, err error) {
	if err := f.checkFollowed(robot); err != nil {
		return "", err
	} else if err := f.Await(ctx); err != nil {
		return "", err
	}
	start.Command, start.ID = supervise.Start, rand.Text()
	return start.ID, f.sendOnce(ctx, robot, start)
}
