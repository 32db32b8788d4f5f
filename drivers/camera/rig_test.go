package camera_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"s1edge/drivers/camera"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
)

// An eye is a camera's driver, and what it has reported.
type eye struct {
	driver.Device
	driver.Camera
	close func() // returns once Watch has

	mu      sync.Mutex
	samples []driver.Sample
}

// newEye builds a device from its section. If serve is set, that is at the far end of each connection.
func newEye(t testing.TB, section string, serve func(io.ReadWriter) error) *eye {
	t.Helper()
	doc, e := testkit.Parse(section), &eye{}
	spec := camera.Driver().Configure(doc.Root())
	if err := doc.Err(); err != nil {
		t.Fatal(err)
	}
	host := driver.Host{Report: func(samples ...driver.Sample) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.samples = append(e.samples, samples...)
	}}
	if serve != nil {
		host.Emulated = func() net.Conn {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				_ = serve(far)
			}()
			return near
		}
	}
	e.Device = spec.New(host)
	e.Camera = e.Device.(driver.Camera)
	return e
}

func watch(t testing.TB, section string, serve func(io.ReadWriter) error) *eye {
	t.Helper()
	e := newEye(t, section, serve)
	if err := e.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() { _ = e.Watch(ctx) })
	e.close = func() { cancel(); watching.Wait() }
	t.Cleanup(e.close)
	return e
}

func (e *eye) last() (sample driver.Sample, reports int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.samples[len(e.samples)-1], len(e.samples)
}

// capture returns a frame as it decodes.
func (e *eye) capture(t testing.TB) image.Image {
	t.Helper()
	began := time.Now()
	frame, err := e.Capture(t.Context())
	if err != nil || frame.Taken.Before(began) || frame.Taken.After(time.Now()) {
		t.Fatalf("a frame from %s after the call: %v", frame.Taken.Sub(began), err)
	}
	decoded, err := jpeg.Decode(bytes.NewReader(frame.JPEG))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// wide returns a JPEG that its width tells from others.
func wide(width int) []byte {
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, 16)), nil)
	return encoded.Bytes()
}

func ok(headers string, body []byte) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s", headers, len(body), body)
}

// answering is a server that hangs up when it has nothing to say.
func answering(answer func() string) func(io.ReadWriter) error {
	return func(wire io.ReadWriter) error {
		for requests := bufio.NewReader(wire); ; {
			if _, err := http.ReadRequest(requests); err != nil {
				return err
			}
			if written, err := io.WriteString(wire, answer()); written == 0 {
				return err
			}
		}
	}
}

// streaming is a server that sends each part as it is given.
func streaming(part func() []byte) func(io.ReadWriter) error {
	return func(wire io.ReadWriter) error {
		_, err := http.ReadRequest(bufio.NewReader(wire))
		if err == nil {
			_, err = io.WriteString(wire, "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n")
		}
		for err == nil {
			_, err = wire.Write(append([]byte("\r\n--b\r\n"), part()...))
		}
		return err
	}
}
