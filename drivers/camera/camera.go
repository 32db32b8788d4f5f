package camera

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
	"s1edge/internal/picture"
)

const (
	startup       = 10 * time.Second // how long a source may be silent, unless max_age is longer
	beforeRetry   = 500 * time.Millisecond
	betweenReport = 50 * time.Millisecond
)

// A camera keeps the latest news of its source, which runs on a goroutine that nothing waits for.
type camera struct {
	config
	host       driver.Host
	wanted     chan struct{}      // asks a source that takes snapshots for one now
	disconnect context.CancelFunc // set by Connect

	mu       sync.Mutex
	latest   news
	reported bool
	changed  chan struct{} // closed at the next news
}

// news is a frame, or why there is none. Before the first, it is neither.
type news struct {
	picture.Frame
	taken time.Time // the earliest that it may have been
	err   error
}

func newCamera(c config, host driver.Host) *camera {
	return &camera{config: c, host: host, wanted: make(chan struct{}, 1), changed: make(chan struct{}), reported: true}
}

func (c *camera) Enable(context.Context) error { return nil }
func (c *camera) Stop(context.Context) error   { return nil }

func (c *camera) Do(_ context.Context, operation string, _ driver.Args) error {
	return fmt.Errorf("a camera cannot %s", operation)
}

// Connect starts the source, and leaves it running for Watch only if it gives a frame.
func (c *camera) Connect(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var running context.Context
	running, c.disconnect = context.WithCancel(context.WithoutCancel(ctx))
	go c.keepReading(running)
	_, err := c.await(ctx, c.patience()+beforeRetry, func(n news) bool { return n.JPEG != nil || n.err != nil })
	if err == nil { // a first frame is often bad or old, and a device may still be closing
		_, err = c.await(ctx, c.maxAge, func(n news) bool { return n.JPEG != nil && time.Since(n.taken) < (c.maxAge+c.lag)/2 })
	}
	if err != nil {
		c.disconnect()
		return err
	}
	return c.Refresh(ctx)
}

func (c *camera) Watch(ctx context.Context) error {
	defer c.disconnect()
	for poll.Sleep(ctx, betweenReport) == nil {
		select {
		case <-c.report():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Refresh waits for no frame: that is for Capture.
func (c *camera) Refresh(context.Context) error {
	c.report()
	return nil
}

// report tells the host what is new, and returns what is closed when there is more.
func (c *camera) report() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := c.latest; !c.reported && n.err != nil {
		c.host.Report(driver.Sample{Name: reading, Unknown: n.err.Error()})
	} else if !c.reported {
		size := driver.Value{Kind: driver.KindImage, Text: fmt.Sprintf("%d×%d", n.Width, n.Height)}
		c.host.Report(driver.Sample{Name: reading, Value: size, Age: time.Since(n.taken)})
	}
	c.reported = true
	return c.changed
}

// Capture implements driver.Camera.
func (c *camera) Capture(ctx context.Context) (driver.Image, error) {
	began := time.Now()
	if err := poll.Sleep(ctx, c.lag); err != nil { // whatever comes sooner may be from before
		return driver.Image{}, err
	}
	n, err := c.await(ctx, c.maxAge, func(n news) bool {
		fresh := n.JPEG != nil && !n.taken.Before(began)
		if !fresh {
			select {
			case c.wanted <- struct{}{}:
			default:
			}
		}
		return fresh
	})
	if err != nil {
		return driver.Image{}, err
	}
	if c.maxSize > 0 {
		if n.JPEG, err = picture.Fit(n.JPEG, 0, c.maxSize); err != nil {
			return driver.Image{}, fmt.Errorf("a frame is damaged (%w); check the camera's cable or network", err)
		}
	}
	return driver.Image{JPEG: n.JPEG, Taken: n.taken}, nil
}

// await returns the first news that will do, or why none came in time.
func (c *camera) await(ctx context.Context, limit time.Duration, willDo func(news) bool) (news, error) {
	overdue := time.After(limit)
	for {
		c.mu.Lock()
		n, changed := c.latest, c.changed
		done := willDo(n) // under the lock, so that nothing is asked for which has just come
		c.mu.Unlock()
		if done {
			return n, nil
		}
		select {
		case <-changed:
		case <-overdue:
			return news{}, cmp.Or(n.err, fmt.Errorf("no new frame came in %s; check the camera, or raise max_age if it is that slow", limit))
		case <-ctx.Done():
			return news{}, ctx.Err()
		}
	}
}

// publish replaces the latest news. Its time is when the source was asked for the frame, or handed it over.
func (c *camera) publish(n news) {
	if n.taken = n.taken.Add(-c.lag); n.err != nil {
		n = news{err: errors.New(discreet(n.err.Error()))}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.wanted: // whoever still wants a frame asks again
	default:
	}
	close(c.changed)
	c.latest, c.reported, c.changed = n, false, make(chan struct{})
}

// keepReading opens the source again whenever it is lost.
func (c *camera) keepReading(ctx context.Context) {
	for read := c.source(); ; {
		c.publish(news{err: c.readUntilLost(ctx, read)})
		if poll.Sleep(ctx, beforeRetry) != nil {
			return
		}
	}
}

// A source publishes until it is lost or ctx is done, and says why.
type source func(ctx context.Context, publish func(news)) error

func (c *camera) source() source {
	switch {
	case c.host.Emulated != nil || c.url != nil:
		return c.readHTTP
	case c.command != nil:
		return c.readCommand
	default:
		return c.readDevice
	}
}

func (c *camera) patience() time.Duration { return max(startup, c.maxAge) }

// readUntilLost also gives up on a source that has fallen silent.
func (c *camera) readUntilLost(ctx context.Context, read source) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.patience(), func() {
		cancel(fmt.Errorf("no frame came in %s; check the camera and its source", c.patience()))
	})
	defer silence.Stop()
	defer func() { // here the runtime cannot catch it
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("the camera's driver panicked: %v", panicked)
		}
	}()
	err = read(ctx, func(n news) {
		silence.Reset(c.patience())
		c.publish(n)
	})
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

var secrets = regexp.MustCompile(`(://)\S*@|(\?)\S+`)

// discreet takes passwords, queries and control characters out of what a program or a server may have said.
func discreet(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, secrets.ReplaceAllString(text, "$1$2…"))
}
