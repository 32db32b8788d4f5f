package driver

import (
	"context"
	"time"
)

// A Camera is a Device with a reading of KindImage, whose value is only the frame's size, as Text.
type Camera interface {
	// Capture returns a frame that was taken after the call began, or says within a deadline of its own why there is none.
	Capture(ctx context.Context) (Image, error)
}

// An Image is one frame. Nobody changes its bytes.
type Image struct {
	JPEG  []byte
	Taken time.Time // the earliest that it may have been
}
