package camera_test

import (
	"flag"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/drivers/internal/testkit"
)

var programs = flag.Bool("programs", false, "test against ffmpeg and ustreamer")

func needPrograms(t *testing.T) {
	if !*programs {
		t.Skip("it needs ffmpeg and ustreamer; run make test-camera")
	}
}

// serveWith starts a server on a free port, which stands for PORT in its command line.
func serveWith(t *testing.T, line string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	address = listener.Addr().String()
	listener.Close()
	words := strings.Fields(strings.ReplaceAll(line, "PORT", strings.TrimPrefix(address, "127.0.0.1:")))
	server := exec.CommandContext(t.Context(), words[0], words[1:]...)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	testkit.Must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return address
}

// brightening is a video whose picture is a clock: it is brighter with each frame.
const brightening = "ffmpeg -v error -f lavfi -i color=black:16x12:15,geq=lum=N+20:cb=128:cr=128,scale=640:480,realtime -threads 1 -pix_fmt yuvj420p"

func wantNewFrames(t *testing.T, e *eye) {
	var last uint32
	for range 5 {
		began, frame := time.Now(), e.capture(t)
		level, _, _, _ := frame.At(9, 9).RGBA()
		if t.Logf("level %d after %s", level>>8, time.Since(began)); level <= last || frame.Bounds().Dx() != 640 {
			t.Errorf("a frame of %v at level %d, after %d", frame.Bounds(), level, last)
		}
		last = level
	}
}

func TestRealFFmpegAsACommand(t *testing.T) {
	needPrograms(t)
	for _, output := range []string{"-f mjpeg", "-huffman default -f mpjpeg"} {
		words := strings.Fields(brightening + " " + output + " -")
		wantNewFrames(t, watch(t, "{max_age: 5s, command: ['"+strings.Join(words, "', '")+"']}", nil))
	}
	err := newEye(t, "{command: [ffmpeg, -i, /no/such/video]}", nil).Connect(t.Context())
	testkit.WantError(t, err, "/no/such/video: No such file")
}

func TestRealFFmpegAsAStream(t *testing.T) {
	needPrograms(t)
	address := serveWith(t, brightening+" -f mpjpeg -content_type multipart/x-mixed-replace;boundary=ffmpeg -listen 1 http://127.0.0.1:PORT")
	wantNewFrames(t, watch(t, "{max_age: 10s, url: 'http://"+address+"'}", nil))
}

// With no camera, ustreamer sends what it sends when it has lost one.
func TestRealUstreamersPlaceholder(t *testing.T) {
	needPrograms(t)
	address := serveWith(t, "ustreamer --device /no/such/camera --host 127.0.0.1 --port PORT --user me --passwd secret")
	for path, want := range map[string]string{"me:secret@%s/snapshot": "placeholder", "me:secret@%s/stream": "placeholder", "me:wrong@%s/snapshot": "401"} {
		testkit.WantError(t, newEye(t, "{max_age: 3s, url: 'http://"+fmt.Sprintf(path, address)+"'}", nil).Connect(t.Context()), want)
	}
}
