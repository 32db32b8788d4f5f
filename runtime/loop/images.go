package loop

import (
	"context"
	"sync/atomic"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

// handoffFramePeriod is how often a person who is deciding gets a new frame.
const handoffFramePeriod = time.Second

// An ImageStore keeps the frames that the trace names. *trace.File is one.
type ImageStore interface {
	KeepImage(digest string, jpeg []byte) error
}

// frames are one capture, as the trace names it and as the model is sent it.
type frames struct {
	named []trace.Image
	sent  []model.Image
}

// look captures the frames, if there are any, and shows them to the watcher.
func (r *Run) look(ctx context.Context) (seen frames, err error) {
	sight := r.about.Sight
	if sight == nil {
		return seen, nil
	}
	images, err := callBounded(ctx, 0, sight.Capture)
	for i, image := range images {
		digest := trace.Digest(image.JPEG)
		seen.named = append(seen.named, trace.Image{Name: sight.Names[i], SHA256: digest, AgeMS: trace.Milliseconds(time.Since(image.Taken))})
		seen.sent = append(seen.sent, model.Image{Name: sight.Names[i], JPEG: image.JPEG})
		r.config.WatchImage(digest, image.JPEG)
	}
	return seen, err
}

// keepLooking goes on until ctx is done. latest has no frame while a camera gives none, since an old one would mislead.
func (r *Run) keepLooking(ctx context.Context) (latest func() []trace.Image) {
	var named atomic.Pointer[[]trace.Image]
	named.Store(new([]trace.Image))
	go func() {
		for r.about.Sight != nil && ctx.Err() == nil {
			var seen frames
			_ = ending.Catch(func() (err error) { seen, err = r.look(ctx); return err })
			named.Store(&seen.named)
			select {
			case <-time.After(handoffFramePeriod):
			case <-ctx.Done():
			}
		}
	}()
	return func() []trace.Image { return *named.Load() }
}

// checkSight finds out a server that would answer about pictures which it never got.
func (r *Run) checkSight() error {
	if r.about.Sight == nil || rules.StandsIn(r.config.Model.Name()) {
		return nil
	}
	limit := 2 * r.config.Limits.Deadline // it asks twice
	ctx, cancel := context.WithTimeout(r.latch.Armed(), limit)
	defer cancel()
	err := bounded(ctx, 0, func(ctx context.Context) error { return model.CheckSight(ctx, r.config.Model) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ending.Because(ending.ModelTimeout, "the model did not show within %s that it can see; raise model.deadline", limit)
	}
	return ending.Of(err, ending.ModelError)
}
