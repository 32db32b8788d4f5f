package robot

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
func (l *link) openPort(ctx context.Context) error {
	l.mu.Lock()
	if l.port != nil && l.port.Gone() && ctx.Err() == nil {
		l.drop(true)
	}
	if l.Port == nil || l.port != nil || l.closed || ctx.Err() != nil {
		l.mu.Unlock()
		return nil
	}
	if l.dialling == nil {
		l.dialling = &dialling{ended: make(chan struct{})}
		go l.finishDial(l.dialling)
	}
	attempt := l.dialling
	l.mu.Unlock()
	select {
	case <-attempt.ended:
		return attempt.err
	case <-ctx.Done():
		return fmt.Errorf("%s has not opened yet: %w", l.Port.Path, ctx.Err())
	case <-time.After(longestCall):
		return fmt.Errorf("%s has not opened in %s; its USB adapter has hung, so plug it in again", l.Port.Path, longestCall)
	}
}

func (l *link) finishDial(attempt *dialling) {
	defer close(attempt.ended)
	var opened *port.Port
	attempt.err = ending.Catch(func() (err error) {
		opened, err = l.dial(l.name, *l.Port)
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.port, l.dialling = opened, nil; l.closed {
		l.drop(true)
	} else if attempt.err != nil {
		l.state.SetOffline(attempt.err)
	}
}

// noteConnect records how a Connect ended. What has answered as another device stays
// so until it passes its checks or is unplugged, since a later check may fail sooner.
func (l *link) noteConnect(err error) {
	l.state.SetOffline(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, wrong := errors.AsType[driver.WrongDeviceError](err); wrong || err == nil {
		l.setWrong(err)
	}
	l.checked, l.wasWrong = true, l.wrong != nil
}

// setWrong is called with the lock held.
func (l *link) setWrong(err error) {
	if was := l.wrong; was == nil && err != nil {
		l.noteWrong(l.name, l.port)
	} else if was != nil && err == nil {
		l.noteWrong(l.name, nil)
	}
	l.wrong = err
}
