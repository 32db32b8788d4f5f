package dashboard

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"sync"

	"s1edge/runtime/broker"
	"s1edge/runtime/trace"
)

// The bytes of frames that are held: some 60 of 640×480 on a robot, whose memory is dear.
const robotImages, fleetImages = 3 << 20, 64 << 20

// images hold the latest frames.
type images struct {
	room int

	mu   sync.Mutex
	held []heldImage // oldest first
	size int
}

type heldImage struct {
	robot, digest string
	jpeg          []byte
}

func (i *images) add(robot, digest string, jpeg []byte) {
	const overhead = 4096 // which bounds their number too
	i.mu.Lock()
	defer i.mu.Unlock()
	i.held, i.size = append(i.held, heldImage{robot, digest, jpeg}), i.size+len(jpeg)+overhead
	for i.size > i.room && len(i.held) > 4 { // a step's own, however large
		i.size -= len(i.held[0].jpeg) + overhead
		i.held = slices.Delete(i.held, 0, 1)
	}
}

func (i *images) find(robot, digest string) []byte {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, image := range i.held {
		if image.robot == robot && image.digest == digest {
			return image.jpeg
		}
	}
	return nil
}

// listen uses a connection of its own, so that no stop's ack waits behind a frame.
func (i *images) listen(access broker.Config) (*broker.Client, error) {
	return broker.Connect(access, broker.Session{Role: "images", Subscriptions: map[string]func(broker.Message){
		broker.Images.Of(broker.AnyRobot) + "/+": func(m broker.Message) { i.add(broker.RobotOf(m.Topic), path.Base(m.Topic), m.Payload) },
	}})
}

// serveImage falls back on the folder of the run that the request names.
func (s *Server) serveImage(w http.ResponseWriter, r *http.Request) {
	robot, digest := r.PathValue("robot"), r.PathValue("digest")
	w.Header().Set("Content-Type", "image/jpeg")
	if jpeg := s.images.find(robot, digest); jpeg != nil {
		_, _ = w.Write(jpeg) // the browser may have gone
		return
	}
	file, err := os.OpenInRoot(s.runs.folder, trace.ImagePath(r.URL.Query().Get("run"), digest))
	if err == nil {
		defer file.Close()
	}
	if err != nil || robot != s.runs.robot {
		refuse(w, http.StatusNotFound, errors.New("that frame is not kept here"))
		return
	}
	_, _ = io.Copy(w, file)
}
