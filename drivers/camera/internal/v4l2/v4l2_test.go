package v4l2

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var modules = flag.String("modules", "", "the kernel modules to load, as the first process of an emulated machine")

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, path, format, want string) {
	t.Helper()
	if _, err := Open(path, 640, 480, format); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, want %q", path, err, want)
	}
}

// vivid has no MJPEG, so its frames are raw here. Nothing in this package looks inside one.
func TestVivid(t *testing.T) {
	if *modules == "" {
		t.Skip("it needs a kernel with vivid; run make test-camera")
	}
	must(t, unix.Mount("dev", "/dev", "devtmpfs", 0, ""))
	for name := range strings.SplitSeq(*modules, ",") {
		module, err := os.ReadFile("/" + name + ".ko")
		must(t, err)
		must(t, unix.InitModule(module, ""))
	}
	const path = "/dev/video0"
	wantRefusal(t, path, "MJPG", "it gives no MJPEG; use rpicam-vid or ffmpeg")
	wantRefusal(t, "/dev/video1", "YUYV", "no camera") // an output
	wantRefusal(t, "/dev/null", "YUYV", "no camera")
	wantRefusal(t, "/dev/video99", "YUYV", "check its cable")

	device, err := Open(path, 320, 180, "MJPG", "YUYV")
	must(t, err)
	wantRefusal(t, path, "YUYV", "close the program that has the camera")
	last := time.Now().Add(-time.Second)
	read := func() time.Time {
		t.Helper()
		data, taken, err := device.Read(t.Context())
		must(t, err)
		if len(data) != 320*180*2 || data[0] == 0 || !taken.After(last) || taken.After(time.Now()) {
			t.Fatalf("%d bytes, from %s ago and %s after the last", len(data), time.Since(taken), taken.Sub(last))
		}
		last = taken
		return taken
	}
	for range 10 { // more than there are buffers
		read()
	}

	time.Sleep(time.Second) // the reader falls behind, by five of vivid's frames
	asked := time.Now()
	if age := asked.Sub(read()); age < time.Second/2 {
		t.Errorf("a frame that lay in the queue is said to be %s old", age)
	}
	for read().Before(asked) {
	}

	ended, end := context.WithCancel(t.Context())
	end()
	if _, _, err := device.Read(ended); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	device.Close()
	device, err = Open(path, 320, 180, "YUYV")
	must(t, err)
	read()
	device.Close()
}
