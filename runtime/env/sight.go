package env

import (
	"context"
	"time"
)

// Sight is the pictures that the model is shown at every step.
type Sight struct {
	Names []string
	// Capture returns a frame for each name, in order, taken after the call began.
	Capture func(ctx context.Context) ([]Image, error)
	// Frames may show people, so they can be kept off the disk and off the supervisors' broker.
	OffDisk, OffBroker bool
}

// An Image is one frame. Nobody changes its bytes.
type Image struct {
	JPEG  []byte
	Taken time.Time // the earliest that it may have been
}
