package perfbench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/model"
)

const watcher = `
devices: {eye: {driver: camera, url: %q, lag: 0s}}
model: {dialect: ollama}
sentinel: {heartbeat: 5s}
actions: {watch: {description: Wait., do: [{wait: 1ms}], repeats: 1000000}}
tasks: {watch: {goal: Watch., done: "false"}}
%s
`

// BenchmarkFrames runs one robot with and without its frames, of which no two are alike, so that each is stored.
func BenchmarkFrames(b *testing.B) {
	const count = 10_000
	var taken atomic.Int64
	frame := rig.Frame(640, 480)
	camera := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "%s\xff\xfe\x00\x0a%08d%s", frame[:2], taken.Add(1), frame[2:]) // in a comment
	}))
	defer camera.Close()
	var steps atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		_, _ = body.ReadFrom(r.Body)
		steps.Add(1)
		fmt.Fprintf(w, `{"answers":{%q:{"type":"noul","noul":1},"next_action":{"type":"choice","choice":"watch","probabilities":{"watch":1}}},"usage":{"input_tokens":%d}}`,
			model.SightID, body.Len()/100)
	}))
	defer server.Close()
	workspace := newWorkspace(b)
	run := func(images string, count int) (stepMS, peakMiB float64) {
		workspace.Write("watcher.yaml", fmt.Sprintf(watcher, camera.URL, images))
		steps.Store(0)
		began := time.Now()
		peakMiB = workspace.Start("run", "watcher.yaml", "--model-url", server.URL, "--max-steps", fmt.Sprint(count), "--timeout", "1h", "--listen", "127.0.0.1:0").PeakMiB()
		if steps.Load() < int64(count) {
			b.Fatalf("the run made %d requests, want %d", steps.Load(), count)
		}
		return time.Since(began).Seconds() * 1000 / float64(count), peakMiB
	}
	blind, _ := run("", count/5)
	_, shortPeak := run("images: {cell: eye.image}", count/5)
	seeing, peak := run("images: {cell: eye.image}", count)
	b.ReportMetric(float64(len(frame))/1000, "frame-KB")
	b.ReportMetric(seeing/blind, "x-blind")
	reportMetric(b, "added-ms", seeing-blind, 5)
	reportMetric(b, "peak-MiB", peak, 40)
	reportMetric(b, "long/short-MiB", peak/shortPeak, 1.1)
}
