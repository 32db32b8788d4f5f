package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
)

// A dialling is one attempt to open a port. All who need the port meanwhile wait for the same one.
type dialling struct {
	ended chan struct{}
	err   error
}

// openPort opens the port if there is none, or it has gone. That can hang in the
// kernel, so it holds no lock meanwhile, and does not wait past ctx.
func (c *Connection) openPort(ctx context.Context) error {
	if c.Port != nil && c.Port.Command == nil {
		c.dropGonePort(ctx)
	}
	c.mu.Lock()
	if c.Port == nil || c.port != nil || c.closed || ctx.Err() != nil {
		c.mu.Unlock()
		return nil
	}
	if c.dialling == nil {
		c.dialling = &dialling{ended: make(chan struct{})}
		go c.finishDial(c.dialling)
	}
	attempt := c.dialling
	c.mu.Unlock()
	select {
	case <-attempt.ended:
		return attempt.err
	case <-ctx.Done():
		return fmt.Errorf("%s has not opened yet: %w", c.Port.Path, ctx.Err())
	case <-time.After(longestCall):
		return fmt.Errorf("%s has not opened in %s; its USB adapter has hung, so plug it in again", c.Port.Path, longestCall)
	}
}

// dropGonePort lets a port that has gone be opened again. The loss is raised first, since a session
// that has been dropped is not heard.
func (c *Connection) dropGonePort(ctx context.Context) {
	c.mu.Lock()
	gone, s := c.port, c.current
	c.mu.Unlock()
	if gone == nil || !gone.Gone() || ctx.Err() != nil {
		return
	}
	if s != nil && s.connected.Load() {
		c.lose(s, fmt.Errorf("%s: %w; check its connection", gone.Path(), port.ErrGone))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.port == gone && ctx.Err() == nil {
		c.drop(true)
	}
}

func (c *Connection) finishDial(attempt *dialling) {
	defer close(attempt.ended)
	var opened *port.Port
	attempt.err = ending.Catch(func() (err error) {
		opened, err = c.set.Dial(c.Name, *c.Port)
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.port, c.dialling = opened, nil; c.closed {
		c.drop(true)
	} else if attempt.err != nil {
		c.state.SetOffline(attempt.err)
	} else {
		c.state.SetOffline(errNotConnected) // in place of why it could not be opened
	}
}

// noteConnect records how a Connect ended. What has answered as another device stays
// so until it passes its checks or is unplugged, since a later check may fail sooner.
func (c *Connection) noteConnect(err error) {
	c.state.SetOffline(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, wrong := errors.AsType[driver.WrongDeviceError](err); wrong || err == nil {
		c.setWrong(err)
	}
	c.checked, c.wasWrong = true, c.wrong != nil
}

// setWrong is called with the lock held.
func (c *Connection) setWrong(err error) {
	if was := c.wrong; was == nil && err != nil {
		c.set.WrongDevice(c.Name, c.port)
	} else if was != nil && err == nil {
		c.set.WrongDevice(c.Name, nil)
	}
	c.wrong = err
}
