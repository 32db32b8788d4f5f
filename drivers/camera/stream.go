package camera

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"s1edge/internal/picture"
)

const (
	// pause is a wait for a frame that is too long to have been spent on one that was queued.
	pause = 2 * time.Millisecond
	// A flood is read no faster than this, which is three times 1080p at 30 frames a second.
	bytesPerSecond = 32 << 20
	leastCost      = 64 << 10 // of a frame, in bytes
)

var errBacklog = errors.New("frames come with no pause between them, so they may have queued for any time; lower the frame rate or the resolution")

// readStream publishes the JPEGs of a pipe or a socket. Frames queue in those, and in the sender behind them,
// where their arrival says nothing of their age. A pause between two frames shows that nothing was queued, so
// each frame is dated to when the last pause began. Until the first, that is when the stream was opened.
func (c *camera) readStream(ctx context.Context, splitter *picture.Splitter, opened time.Time, publish func(news)) error {
	limiter := rate.NewLimiter(bytesPerSecond, picture.MaxBytes)
	caughtUp, paused := opened, time.Now()
	var broken error // why the frame before was bad
	for {
		began := time.Now()
		headers, err := splitter.Seek()
		if time.Since(began) >= pause {
			caughtUp, paused = began, time.Now()
		}
		var frame picture.Frame
		if err == nil {
			frame, err = splitter.Next()
		}
		if _, bad := errors.AsType[picture.BadError](err); err != nil && !bad {
			return err
		}
		// A bad frame may have swallowed any part of this one's headers, and so the mark of a placeholder.
		err, broken = cmp.Or(err, broken), err
		if bytes.Contains(headers, []byte(onlineHeader+": false")) {
			err = errPlaceholder
		} else if err == nil && time.Since(paused) > c.maxAge/2 {
			err = errBacklog
		}
		publish(news{frame, caughtUp, err})
		if err := limiter.WaitN(ctx, min(max(leastCost, splitter.Taken()), picture.MaxBytes)); err != nil {
			return err
		}
	}
}
