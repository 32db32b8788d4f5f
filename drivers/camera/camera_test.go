package camera_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/camera"
	"s1edge/drivers/camera/camerasim"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
)

const instant = "{url: 'http://camera', lag: 0}"

// inBubble runs a test in virtual time, and fails it if a goroutine is left.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(t)
	})
}

func TestMistakesAreNamedWithoutTheirPasswords(t *testing.T) {
	for section, want := range map[string]string{
		"{}": "just one of",
		"{device: /dev/video0, url: 'http://u:secret@h'}": "just one of",
		"{url: 'rtsp://u:secret@h'}":                      "run ffmpeg",
		"{url: 'http://u:secret#@h'}":                     "escaped, as in %23",
		"{url: ['http://u:secret@h']}":                    "url must be",
		"{command: 'ffmpeg -i rtsp://u:secret@h'}":        "must be a list",
		"{device: 'http://u:secret@h'}":                   "must be a path",
		"{url: 'http://h', width: 640}":                   "max_size",
		"{device: /dev/video0, lag: 3s}":                  "make max_age 6s or more",
	} {
		doc := testkit.Parse(section)
		camera.Driver().Configure(doc.Root())
		if said := fmt.Sprint(doc.Err()); !strings.Contains(said, want) || strings.Contains(said, "secret") {
			t.Errorf("%s: got %s, want %q", section, said, want)
		}
	}
}

func TestASnapshotCostsOneRequestAndTheLag(t *testing.T) {
	for _, lag := range []time.Duration{0, 300 * time.Millisecond} {
		inBubble(t, func(t *testing.T) {
			const roundTrip = 10 * time.Millisecond
			var requests atomic.Int32
			e := watch(t, fmt.Sprintf("{url: 'http://camera', lag: %s}", lag), answering(func() string {
				time.Sleep(roundTrip)
				return ok("", wide(int(requests.Add(1))))
			}))
			if sample, _ := e.last(); sample.Value.Kind != driver.KindImage || sample.Value.Text != "1×16" || sample.Age != lag+roundTrip {
				t.Errorf("%+v", sample)
			}
			for want := 2; want < 6; want++ {
				if began, got := time.Now(), e.capture(t).Bounds().Dx(); got != want || time.Since(began) != lag+roundTrip {
					t.Errorf("answer %d after %s, want %d", got, time.Since(began), want)
				}
			}
			var captures sync.WaitGroup
			for range 5 {
				captures.Go(func() { e.capture(t) })
			}
			captures.Wait()
			before := requests.Load()
			if time.Sleep(time.Minute); requests.Load()-before < 60 || requests.Load()-before > 120 {
				t.Errorf("%d requests in an idle minute", requests.Load()-before)
			}
		})
	}
}

func TestBadNewsIsUnknownUntilTheCameraIsBack(t *testing.T) {
	good := wide(32)
	for want, bad := range map[string]string{
		"placeholder":     ok("X-UStreamer-Online: false\r\n", good),
		"empty answer":    ok("", nil),
		"cut short":       ok("", good[:len(good)-5]),
		"no JPEG":         ok("", []byte("<html>")),
		"503 Service":     "HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n",
		"302 Found":       "HTTP/1.1 302 Go\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n",
		"does not answer": "",
	} {
		inBubble(t, func(t *testing.T) {
			var broken atomic.Bool
			e := watch(t, instant, answering(func() string { return map[bool]string{true: bad, false: ok("", good)}[broken.Load()] }))
			time.Sleep(time.Millisecond)
			broken.Store(true)
			_, err := e.Capture(t.Context())
			testkit.WantError(t, err, want)
			if sample, _ := e.last(); !strings.Contains(sample.Unknown, want) {
				t.Errorf("got %+v, want %q", sample, want)
			}
			broken.Store(false)
			e.capture(t)
			testkit.Must(t, e.Refresh(t.Context()))
			if sample, _ := e.last(); sample.Unknown != "" {
				t.Error(sample.Unknown)
			}
		})
	}
}

func TestFramesThatQueuedAreNotTakenForNewOnes(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var queued atomic.Int32
		e := watch(t, instant, streaming(func() []byte {
			switch queued.Add(-1) {
			case 9: // the network stalls, while a Capture begins
				time.Sleep(500 * time.Millisecond)
				fallthrough
			case 8, 7, 6, 5, 4, 3, 2, 1, 0:
				return wide(16)
			}
			time.Sleep(30 * time.Millisecond)
			return wide(32)
		}))
		queued.Store(10)
		time.Sleep(200 * time.Millisecond)
		if width := e.capture(t).Bounds().Dx(); width != 32 {
			t.Error("got a frame from the queue")
		}
	})
}

func TestAStreamsPlaceholderIsUnknown(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		e := newEye(t, instant, streaming(func() []byte {
			time.Sleep(30 * time.Millisecond)
			return append([]byte("X-UStreamer-Online: false\r\n\r\n"), wide(32)...)
		}))
		testkit.WantError(t, e.Connect(t.Context()), "placeholder")
	})
}

func TestAFrameThatIsCutShortDoesNotUnmarkThePlaceholderAfterIt(t *testing.T) {
	good := wide(32)
	for _, length := range []int{len(good) - 3, 120} { // in its scan, and in a table that takes half of the next headers
		inBubble(t, func(t *testing.T) {
			parts := make(chan []byte, 2)
			e := watch(t, instant, streaming(func() []byte {
				time.Sleep(100 * time.Millisecond)
				select {
				case part := <-parts:
					return part
				default:
					return good
				}
			}))
			parts <- good[:length]
			parts <- append([]byte("X-UStreamer-Online: false\r\n\r\n"), wide(48)...)
			for range 50 {
				time.Sleep(10 * time.Millisecond)
				if sample, _ := e.last(); sample.Value.Text == "48×16" {
					t.Fatalf("after a cut at %d, the placeholder passed for a picture", length)
				}
			}
			e.capture(t)
		})
	}
}

func TestAFloodIsReadAndReportedAtABoundedRate(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var sent atomic.Int32
		frame := wide(16)
		e := watch(t, instant, streaming(func() []byte { sent.Add(1); return frame }))
		time.Sleep(2 * time.Second)
		if sample, reports := e.last(); reports > 42 || sent.Load() > 1200 || !strings.Contains(sample.Unknown, "lower the frame rate") {
			t.Errorf("%d frames, %d reports, and the last is %+v", sent.Load(), reports, sample)
		}
	})
}

func TestACameraThatHangsDelaysNothingAndIsOpenedAgain(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		var requests atomic.Int32
		e := watch(t, instant, answering(func() string {
			if requests.Add(1)%2 == 0 {
				time.Sleep(time.Minute)
			}
			return ok("", wide(16))
		}))
		time.Sleep(time.Millisecond)
		_, err := e.Capture(t.Context())
		testkit.WantError(t, err, "no new frame came in 2s")
		if time.Sleep(10 * time.Second); requests.Load() != 4 {
			t.Errorf("%d requests", requests.Load())
		}
		began := time.Now()
		ended, end := context.WithCancel(t.Context())
		end()
		_, err = e.Capture(ended)
		testkit.Must(t, errors.Join(e.Refresh(t.Context()), e.Stop(t.Context())))
		if e.close(); !errors.Is(err, context.Canceled) || time.Since(began) > 0 {
			t.Errorf("%v after %s", err, time.Since(began))
		}
	})
}

func TestAStopOpensNothing(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		e := newEye(t, instant, func(io.ReadWriter) error { t.Error("it connected"); return nil })
		testkit.Must(t, e.Stop(t.Context()))
	})
}

func TestAPasswordGoesToTheServerAndNowhereElse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "secret#" && r.URL.RawQuery == "token=secret" {
			_, _ = w.Write(wide(640))
		} else if wire, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(wire, "%s\r\n", r.RequestURI) // which net/http quotes in its error
			wire.Close()
		}
	}))
	defer server.Close()
	section := "{url: 'http://me:%s@" + server.Listener.Addr().String() + "/?token=secret', lag: 0, max_age: %s, max_size: 320}"
	if size := watch(t, fmt.Sprintf(section, "secret%23", "9s"), nil).capture(t).Bounds().Size(); size.X != 320 || size.Y != 8 {
		t.Errorf("max_size gave %v", size)
	}
	if said := fmt.Sprint(newEye(t, fmt.Sprintf(section, "secret", "50ms"), nil).Connect(t.Context())); strings.Contains(said, "secret") || !strings.Contains(said, "malformed") {
		t.Error(said)
	}
}

type scene struct{ next atomic.Value }

func (s *scene) Objects() (map[string]string, string) {
	return map[string]string{"next": s.next.Load().(string)}, ""
}

func emulator(world *scene) *camerasim.Camera {
	emulator := camerasim.New(testkit.Parse("looks_at: belt").Root())
	emulator.LookAt(map[string]driver.Scene{"belt": world})
	return emulator
}

func TestTheEmulatorDrawsTheWorldAsItIsNow(t *testing.T) {
	var world scene
	world.next.Store("")
	e := watch(t, "{device: /dev/video0, lag: 0, max_age: 1m}", emulator(&world).Serve)
	for name, want := range map[string]string{"red_1": "100", "big_green": "010", "covered_blue": "001", "": "111"} {
		world.next.Store(name)
		r, g, b, _ := e.capture(t).At(320, 240).RGBA()
		if got := fmt.Sprintf("%d%d%d", r>>15, g>>15, b>>15); got != want {
			t.Errorf("%q is drawn as %s, want %s", name, got, want)
		}
	}
}

// BenchmarkCapture compares a Capture of a 640×480 snapshot with a bare request for it.
func BenchmarkCapture(b *testing.B) {
	var world scene
	world.next.Store("red")
	frame, err := watch(b, instant, emulator(&world).Serve).Capture(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(frame.JPEG) }))
	defer server.Close()
	b.Run("request", func(b *testing.B) {
		for b.Loop() {
			response, err := http.Get(server.URL)
			if err != nil {
				b.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	})
	b.Run("capture", func(b *testing.B) {
		e := watch(b, "{lag: 0, url: '"+server.URL+"'}", nil)
		for b.Loop() {
			if _, err := e.Capture(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	})
}
