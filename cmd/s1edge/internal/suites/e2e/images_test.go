package e2e

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/trace"
)

// sorting answers from the colour in the middle of the frame that it was sent.
func sorting(t *testing.T, hand string) rig.Responder {
	return func(request modeltest.Request) modeltest.Response {
		if len(request.Images) != 1 || request.Images[0].Name != "part" {
			t.Errorf("step %d came with %d images", request.Step, len(request.Images))
			return rig.Escalate(request)
		}
		frame, err := jpeg.Decode(bytes.NewReader(request.Images[0].JPEG))
		if err != nil {
			return modeltest.Fail(http.StatusBadRequest, err.Error())
		}
		red, green, _, _ := frame.At(frame.Bounds().Dx()/2, frame.Bounds().Dy()/2).RGBA()
		side := map[bool]string{true: "send_left", false: "send_right"}[green > red]
		return rig.Answer(request, map[string]string{"next_action": side, "hand": hand}, 0.99)
	}
}

func seeingModel(t *testing.T, dialect string, respond rig.Responder) *modeltest.Server {
	return modeltest.NewServerWith(t, modeltest.Options{Dialect: dialect}, respond)
}

func storedFrames(t *testing.T, w *rig.Workspace) []string {
	files, err := filepath.Glob(w.Path("run.images/*.jpg"))
	rig.Check(t, err)
	return files
}

func TestPartsAreSortedByTheirPixelsAndReplayedInAnotherDialect(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	file, first := w.WriteExample("inspect", rig.Add("sentinel: {heartbeat: 5s}")), seeingModel(t, "ollama", sorting(t, "false"))
	w.Run("run", file, "--sim", "--model-url", first.URL, "--deadline", "30s", "--trace", "run.jsonl").
		Want(t, 0, "green_1 went left", "red_1 went right", "red_2 went right", "green_2 went left", "the frames of part are sent to", first.URL, "stored beside the trace")
	for i, decision := range rig.ParseTrace(t, w.Read("run.jsonl")).Decisions {
		sent, named := first.Requests()[i].Images[0].JPEG, decision.Images[0]
		if path := trace.ImagePath("run.jsonl", named.SHA256); named.SHA256 != trace.Digest(sent) || w.Read(path) != string(sent) {
			t.Errorf("step %d names %+v, which is not what was sent", i, named)
		}
	}
	w.Run("trace", "show", "run.jsonl").Want(t, 0, filepath.Base(storedFrames(t, w)[0]))

	second := seeingModel(t, "openai", sorting(t, "false"))
	replay := []string{"trace", "replay", "run.jsonl", "--model-url", second.URL, "--model-dialect", "openai", "--deadline", "30s"}
	if w.Run(replay...).Want(t, 0); len(second.Requests()) != 4 {
		t.Errorf("the replay asked %d times", len(second.Requests()))
	}
	rig.Check(t, os.RemoveAll(w.Path("run.images")))
	if exit := w.Run(replay...); !strings.Contains(exit.Stdout+exit.Stderr, "is missing or changed") || len(second.Requests()) != 4 {
		t.Errorf("without its frames, the replay gave %+v", exit)
	}
}

func TestNothingMovesWithoutSight(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		blind, cameraFails bool
		hand, want         string
		asked              int
	}{
		"a blind server":   {blind: true, want: "model_error"},
		"a hand":           {hand: "true", want: "guard hand is at", asked: 1},
		"a damaged camera": {cameraFails: true, want: "device_error"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var damaged atomic.Bool
			frame := rig.Frame(64, 48)
			camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if damaged.Swap(c.cameraFails) { // it passes its first check
					_, _ = w.Write(frame[:len(frame)/2])
				} else {
					_, _ = w.Write(frame)
				}
			}))
			t.Cleanup(camera.Close)
			w := rig.New(t)
			url := strings.Replace(camera.URL, "//", "//user:hunter2@", 1)
			robot := w.Example("inspect", rig.Add("keep_images: {disk: false}\nsentinel: {heartbeat: 5s}"), rig.Edit{Old: "device: /dev/video0", New: fmt.Sprintf("url: %q", url)})
			server := modeltest.NewServerWith(t, modeltest.Options{Dialect: "ollama", Blind: c.blind}, sorting(t, c.hand))
			exit := w.Run("run", robot.File, "--model-url", server.URL, "--deadline", "30s", "--trace", "run.jsonl").Want(t, 1, c.want)
			if world := robot.Board("sorter").World(); strings.Contains(world, "went") || len(server.Requests()) != c.asked {
				t.Errorf("the model was asked %d times, and %s", len(server.Requests()), world)
			}
			if strings.Contains(exit.Stdout+exit.Stderr+w.Read("run.jsonl"), "hunter2") || len(storedFrames(t, w)) > 0 {
				t.Error("the camera's password or a frame was kept")
			}
		})
	}
}

func TestMistakesInImagesAreNamed(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	file := w.WriteExample("inspect", rig.Add("keep_images: {broker: false}"))
	w.Run("run", file, "--sim", "--model-url", "mqtt://127.0.0.1:1").Want(t, 2, "keeps the frames off the broker")
	w.Edit(file, rig.Edit{Old: "part: eye.image", New: "part: eye.imag"})
	w.Run("tools", file).Want(t, 2, `did you mean "eye.image"`)
}

func TestDoctorShowsTheModelAPicture(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	file := w.WriteExample("inspect")
	firstOptions := func(request modeltest.Request) modeltest.Response { return rig.Answer(request, nil, 0.99) }
	for blind, want := range map[bool]string{false: "shown a blue circle, the model saw a red", true: "ignores images"} {
		server := modeltest.NewServerWith(t, modeltest.Options{Dialect: "ollama", Blind: blind}, firstOptions)
		if exit := w.Run("doctor", file, "--sim", "--model-url", server.URL, "--deadline", "30s"); !strings.Contains(exit.Stdout, want) || blind && exit.Code != 1 {
			t.Errorf("want %q in %+v", want, exit)
		}
	}
}
