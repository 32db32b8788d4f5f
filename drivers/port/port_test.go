package port

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// plug opens a real pty. The test plays the device, on the PTY's far end.
func plug(t *testing.T) (*Port, *PTY) {
	t.Helper()
	pty, err := ServePTY(func(io.ReadWriter) error { return nil })
	must(t, err)
	t.Cleanup(func() { _ = pty.Close() })
	p, err := Open(Address{Path: pty.Path(), Baud: 1_000_000})
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	return p, pty
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func send(t *testing.T, p *Port, text string) {
	t.Helper()
	_, err := p.Write(t.Context(), []byte(text))
	must(t, err)
}

func wantReceived(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(from, got); err != nil || string(got) != want {
		t.Errorf("received %q, %v; want %q", got, err, want)
	}
}

// hostEnd reads from a Port as an io.Reader.
type hostEnd struct{ *Port }

func (h hostEnd) Read(buffer []byte) (int, error) { return h.Port.Read(context.Background(), buffer) }

// hang starts a write too big for the kernel's queue, and waits until it has begun.
func hang(ctx context.Context, t *testing.T, p *Port, pty *PTY) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := p.Write(ctx, bytes.Repeat([]byte("."), 1<<20))
		result <- err
	}()
	wantReceived(t, pty.far, ".")
	return result
}

func TestEveryByteCrossesUnchanged(t *testing.T) {
	p, pty := plug(t)
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	send(t, p, string(all))
	wantReceived(t, pty.far, string(all))
	_, err := pty.far.Write(all)
	must(t, err)
	wantReceived(t, hostEnd{p}, string(all))
}

func TestADeadlineEndsOneReadOnly(t *testing.T) {
	p, pty := plug(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	_, err := p.Read(ctx, make([]byte, 1))
	wantIs(t, err, context.DeadlineExceeded)
	_, err = pty.far.WriteString("late")
	must(t, err)
	wantReceived(t, hostEnd{p}, "late")
}

func TestAHungWriteCanBeInterruptedAndOvertaken(t *testing.T) {
	p, pty := plug(t)
	ctx, cancel := context.WithCancel(t.Context())
	result := hang(ctx, t, p, pty)
	cancel()
	wantIs(t, <-result, context.Canceled)

	p.DiscardOutput()
	send(t, p, "!")
	for last := make([]byte, 1); last[0] != '!'; {
		_, err := pty.far.Read(last)
		must(t, err)
	}
}

func TestNothingIsWrittenAfterCancel(t *testing.T) {
	p, pty := plug(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 { // a select between two ready cases picks at random
		_, err := p.Write(ctx, []byte("move"))
		wantIs(t, err, context.Canceled)
	}
	send(t, p, "stop")
	wantReceived(t, pty.far, "stop")
}

func TestCloseInterruptsAndLaterWritesGoNowhere(t *testing.T) {
	p, pty := plug(t)
	result := hang(t.Context(), t, p, pty)
	must(t, p.Close())
	wantIs(t, <-result, ErrClosed)

	heir, err := os.Create(filepath.Join(t.TempDir(), "heir")) // likely to get the same descriptor
	must(t, err)
	defer heir.Close()
	_, err = p.Write(t.Context(), []byte("move"))
	wantIs(t, err, ErrClosed)
	_, err = p.Read(t.Context(), make([]byte, 1))
	wantIs(t, err, ErrClosed)
	if info, err := heir.Stat(); err != nil || info.Size() != 0 {
		t.Errorf("another file got the write: %v", err)
	}
}

func TestAnUnplugIsNotAClose(t *testing.T) {
	p, pty := plug(t)
	result := make(chan error, 1)
	go func() {
		_, err := p.Read(t.Context(), make([]byte, 1))
		result <- err
	}()
	must(t, pty.Close())
	wantIs(t, <-result, ErrGone)
	_, err := p.Write(t.Context(), []byte("move"))
	wantIs(t, err, ErrGone)
}

func TestDiscardInput(t *testing.T) {
	p, pty := plug(t)
	_, err := pty.far.WriteString("stale")
	must(t, err)
	wantReceived(t, hostEnd{p}, "s")
	p.DiscardInput()
	_, err = pty.far.WriteString("fresh")
	must(t, err)
	wantReceived(t, hostEnd{p}, "fresh")
}

func TestAPortCanBeOpenedTwice(t *testing.T) {
	_, pty := plug(t)
	second, err := Open(Address{Path: pty.Path(), Baud: 1_000_000})
	must(t, err)
	defer second.Close()
	send(t, second, "stop")
	wantReceived(t, pty.far, "stop")
}

func TestChildrenInheritNoEndOfThePort(t *testing.T) {
	_, pty := plug(t)
	entries, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	checked := 0
	for _, entry := range entries {
		target, _ := os.Readlink("/proc/self/fd/" + entry.Name())
		var fd uintptr
		if _, err := fmt.Sscan(entry.Name(), &fd); err != nil || fd <= 2 || (target != pty.Path() && filepath.Base(target) != "ptmx") {
			continue
		}
		checked++
		if flags, err := unix.FcntlInt(fd, unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
			t.Errorf("descriptor %d, on %s, would survive an exec: %v", fd, target, err)
		}
	}
	if checked < 3 {
		t.Errorf("found %d descriptors, want the port and both ends of the pty", checked)
	}
}

func TestOpenSaysWhatToDo(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "plain"), nil, 0o600))
	for name, want := range map[string]string{"missing": "does not exist; plug the device in", "plain": "check that it is a serial port"} {
		path := filepath.Join(folder, name)
		if _, err := Open(Address{Path: path, Baud: 9600}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestARefusedOpenNamesTheCure(t *testing.T) {
	// Root is refused nothing, so the kernel's errors are made here.
	for errno, want := range map[unix.Errno]string{unix.EACCES: "dialout group", unix.EBUSY: "is in use"} {
		if err := explain("/dev/arm", &fs.PathError{Op: "open", Path: "/dev/arm", Err: errno}); !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %q, want %q", errno, err, want)
		}
	}
}
