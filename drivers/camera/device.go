package camera

import (
	"context"

	"s1edge/drivers/camera/internal/v4l2"
	"s1edge/internal/picture"
)

// readDevice publishes the frames of a V4L2 device, each with the time that the kernel gave it.
func (c *camera) readDevice(ctx context.Context, publish func(news)) error {
	device, err := v4l2.Open(c.device, c.width, c.height, "MJPG", "JPEG")
	if err != nil {
		return err
	}
	defer device.Close()
	for {
		data, taken, err := device.Read(ctx)
		if err != nil {
			return err
		}
		frame, err := picture.Check(data)
		publish(news{frame, taken, err})
	}
}
