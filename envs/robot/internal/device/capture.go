package device

import (
	"context"
	"errors"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
)

// Capture returns a new frame from each of cameras, which take them all at once.
func (set *Set) Capture(ctx context.Context, cameras []*robotfile.Device) ([]driver.Image, error) {
	taken := make([]chan driver.Image, len(cameras)) // since a call that hangs may end at any time
	for i := range taken {
		taken[i] = make(chan driver.Image, 1)
	}
	results := set.together(func(c *Connection) error {
		if !slices.Contains(cameras, c.Device) {
			return nil
		}
		s := c.usable()
		if s == nil {
			return c.fault(errNotConnected)
		} else if s.camera == nil {
			return c.fault(errors.New("its driver has an image among its readings, but no Capture"))
		}
		return c.fault(s.call(ctx, c.usualDeadline(), func(driver.Device) error {
			image, err := s.camera.Capture(ctx)
			for i, camera := range cameras {
				if camera == c.Device {
					taken[i] <- image
				}
			}
			return err
		}))
	})
	for err := range results {
		if err != nil { // the stop must not wait for another camera
			return nil, err
		}
	}
	images := make([]driver.Image, len(cameras))
	for i := range images {
		images[i] = <-taken[i]
	}
	return images, nil
}
