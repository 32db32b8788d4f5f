package porttest_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/port"
	"s1edge/drivers/port/porttest"
)

// begin runs a transfer until it ends or blocks. Its result comes on the channel.
func begin(ctx context.Context, transfer func(context.Context, []byte) (int, error), data []byte) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := transfer(ctx, data)
		result <- err
	}()
	synctest.Wait()
	return result
}

func want(t *testing.T, result <-chan error, want error) {
	t.Helper()
	if err := <-result; !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestAReadTimesOutInVirtualTimeAndTheNextWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := porttest.NewWire()
		host, buffer := wire.Port("wire"), make([]byte, 5)
		_, _ = io.WriteString(wire.Device(), "stale")
		host.DiscardInput()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		want(t, begin(ctx, host.Read, buffer), context.DeadlineExceeded)

		result := begin(t.Context(), host.Read, buffer)
		_, _ = io.WriteString(wire.Device(), "fresh")
		want(t, result, nil)
		if string(buffer) != "fresh" {
			t.Errorf("read %q", buffer)
		}
	})
}

func TestCancelledWritesNeverLeaveAJam(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := porttest.NewWire()
		host := wire.Port("wire")
		wire.Jam(true)
		ctx, cancel := context.WithCancel(t.Context())
		hung, queued := begin(ctx, host.Write, []byte("move")), begin(ctx, host.Write, []byte("more"))
		stop := begin(t.Context(), host.Write, []byte("stop"))
		cancel()
		want(t, hung, context.Canceled)
		want(t, queued, context.Canceled)
		wire.Jam(false)
		want(t, stop, nil)

		buffer := make([]byte, 16)
		if n, err := wire.Device().Read(buffer); err != nil || string(buffer[:n]) != "stop" {
			t.Errorf("the device got %q, %v", buffer[:n], err)
		}
	})
}

func TestCloseEndsOnePortAndUnplugEndsAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wire := porttest.NewWire()
		first, second := wire.Port("wire"), wire.Port("wire")
		firstRead, secondRead := begin(t.Context(), first.Read, make([]byte, 1)), begin(t.Context(), second.Read, make([]byte, 1))
		_ = first.Close()
		want(t, firstRead, port.ErrClosed)
		want(t, begin(t.Context(), second.Write, []byte("stop")), nil)

		wire.Unplug()
		want(t, secondRead, port.ErrGone)
		if _, err := wire.Device().Write([]byte("late")); err == nil {
			t.Error("the device can still write")
		}
	})
}
