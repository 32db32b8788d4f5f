package apitest

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/gorilla/websocket"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
	"s1edge/runtime/uplink"
)

var fleetSize = flag.Int("robots", 1000, "the size of the fleet in BenchmarkStopAll")

// A rover is a real supervisor, loop and uplink around a motor that is a variable.
// It is its own model, and its one action drives until it is stopped.
type rover struct {
	*supervise.Supervisor
	name    string
	driving atomic.Bool
	halted  chan<- time.Time
}

func (r *rover) Describe() env.Description           { return env.Description{Name: r.name, Simulated: true} }
func (*rover) Begin(context.Context, env.Task) error { return nil }
func (*rover) Enable(context.Context) error          { return nil }
func (*rover) Name() string                          { return "the script" }
func (*rover) Notify(func())                         {}
func (*rover) Check() error                          { return nil }

func (r *rover) Safety() env.Safety {
	return env.Safety{Interlocks: r, Targets: []stop.Target{{Name: "motor", Stop: func(context.Context) error {
		if r.driving.Swap(false) {
			r.halted <- time.Now()
		}
		return nil
	}}}}
}

func (*rover) Observe(context.Context) (env.Observation, error) {
	return env.Observation{Offers: action.Offers{{Name: "drive", Risk: action.Destructive}}}, nil
}

func (r *rover) Recheck(context.Context, action.Call) (env.Execute, error) {
	return func(ctx context.Context) (env.Result, error) {
		r.driving.Store(true)
		<-ctx.Done()
		return env.Result{}, context.Cause(ctx)
	}, nil
}

func (*rover) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	return model.Reply{Answers: modeltest.Answers(request.Questions, map[string]string{"next_action": "drive"}, 1)}, nil
}

func (r *rover) readings() env.Readings {
	return env.Readings{Readings: []env.Gauge{{Name: "driving", Value: action.Flag(r.driving.Load())}}}
}

// do repeats a command whose token a late copy of the last stop has voided.
func (r *rover) do(b *testing.B, verb supervise.Verb) {
	eventually(b, func() error {
		status, _ := r.Status()
		return r.Do(supervise.Command{Command: verb, Token: status.Token})
	})
}

func serveRovers(b *testing.B, brokerURL string, halted chan<- time.Time, linksLost *atomic.Int64) []*rover {
	var served sync.WaitGroup
	b.Cleanup(served.Wait)
	rovers := make([]*rover, *fleetSize)
	for i := range rovers {
		r := &rover{name: fmt.Sprintf("rover-%04d", i), halted: halted}
		r.Supervisor = supervise.New(supervise.Config{
			Env: r, Serve: true, Readings: r.readings, Tasks: []env.Task{{Name: "drive", Goal: "Keep driving.", Measured: true}},
			Prepare: func(task env.Task) supervise.Job {
				limits := loop.Limits{Deadline: time.Minute} // they all start at once, on the same few cores
				return supervise.Job{Config: loop.Config{ID: trace.NewRunID(), Env: r, Model: r, Task: task, Limits: limits}}
			},
		})
		connected := make(chan struct{})
		first := sync.OnceFunc(func() { close(connected) })
		link := rig.Must(uplink.Connect(broker.Config{URL: brokerURL}, r.Supervisor, func(news string) {
			if first(); !strings.HasPrefix(news, "connected") {
				linksLost.Add(1)
			}
		}))
		served.Go(func() { r.Serve(b.Context()); link.Close() })
		rig.Await(b, "a rover's connection", connected)
		rovers[i] = r
	}
	return rovers
}

// openPage echoes frames as a browser does, and says why if it is dropped.
func openPage(b *testing.B, site string) <-chan error {
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(site, "http")+"/api/stream", nil)
	rig.Check(b, err)
	defer response.Body.Close()
	b.Cleanup(func() { conn.Close() })
	dropped := make(chan error, 1)
	go func() {
		var frame struct{ Sent int64 }
		var err error
		for err == nil {
			if err = conn.WriteJSON(frame); err == nil {
				err = conn.ReadJSON(&frame)
			}
		}
		dropped <- err
	}()
	return dropped
}

func eventually(b *testing.B, try func() error) {
	for began, err := time.Now(), try(); err != nil; err = try() {
		if time.Since(began) > 20*time.Second {
			b.Fatal(err)
		}
		time.Sleep(300 * time.Millisecond)
	}
}

// BenchmarkStopAll times how long the last motor of a driving fleet takes to be told to stop: by the built
// dashboard, and by a bare MQTT client that publishes one empty message to each robot. They take turns.
func BenchmarkStopAll(b *testing.B) {
	const budget = 2
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // real robots do not share a collector
	brokerURL, halted := brokertest.Start(b).URL, make(chan time.Time, *fleetSize)
	dashboard := rig.NewFor(b, rig.CrossBuild(b)).Start("dashboard", "--broker", brokerURL, "--listen", "127.0.0.1:0")
	site := dashboard.DashboardURL()
	var linksLost atomic.Int64
	rovers, dropped := serveRovers(b, brokerURL, halted, &linksLost), openPage(b, site)
	publisher := paho.NewClient(paho.NewClientOptions().AddBroker(brokerURL))
	connecting := publisher.Connect()
	connecting.Wait()
	rig.Check(b, connecting.Error())
	defer publisher.Disconnect(0)

	awaitAll := func(state supervise.State) {
		eventually(b, func() error {
			var shown []struct {
				Robot, Reason, Detail string
				State                 supervise.State
				Live, Unconfirmed     bool
			}
			rig.Check(b, json.Unmarshal(ask(b, http.MethodGet, site+"/api/robots", ""), &shown))
			for _, one := range shown {
				if one.State != state || !one.Live || one.Unconfirmed {
					return fmt.Errorf("the dashboard shows %+v, want it %s", one, state)
				}
			}
			if len(shown) != len(rovers) {
				return fmt.Errorf("the dashboard shows %d robots", len(shown))
			}
			return nil
		})
	}
	round := func(stopAll func()) float64 {
		for _, r := range rovers {
			r.do(b, supervise.Reset)
			r.do(b, supervise.Start)
		}
		awaitAll(supervise.Running)
		eventually(b, func() error {
			if slices.ContainsFunc(rovers, func(r *rover) bool { return !r.driving.Load() }) {
				return errors.New("a rover is not driving")
			}
			return nil
		})
		if len(halted) > 0 {
			b.Fatal("a rover halted before it was told to")
		}
		began := time.Now()
		stopAll()
		var last time.Duration
		for range rovers {
			last = max(last, rig.Await(b, "a motor's stop", halted).Sub(began))
		}
		awaitAll(supervise.Stopped)
		return trace.Milliseconds(last)
	}
	var bare, ours []float64
	for b.Loop() {
		bare = append(bare, round(func() {
			for _, r := range rovers {
				publisher.Publish(broker.Stop.Of(r.name), 0, false, "")
			}
		}))
		ours = append(ours, round(func() {
			type answer struct {
				Robot, Error string
				OK           bool
			}
			var all struct{ Robots []answer }
			rig.Check(b, json.Unmarshal(ask(b, http.MethodPost, site+"/api/stop", ""), &all))
			answered := len(all.Robots)
			if failed := slices.DeleteFunc(all.Robots, func(a answer) bool { return a.OK }); answered != len(rovers) || len(failed) > 0 {
				b.Errorf("of %d robots, %d did not confirm, after %d lost connections: %+v", answered, len(failed), linksLost.Load(), failed[:min(3, len(failed))])
			}
		}))
	}
	if len(dropped) > 0 {
		b.Errorf("the page was dropped: %v", <-dropped)
	}
	b.ReportMetric(float64(linksLost.Load()), "links-lost") // a rover that is kept off the processor misses its ping
	b.Logf("ms, by round: bare %.0f, dashboard %.0f", bare, ours)
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	ratio := median(ours) / median(bare)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(bare), "bare-ms")
	b.ReportMetric(median(ours), "dashboard-ms")
	b.ReportMetric(ratio, "ratio")
	b.ReportMetric(rig.MiB(dashboard.Pid(), "VmHWM"), "dashboard-MiB")
	if ratio > budget {
		b.Logf("OVER BUDGET: %.1f times a bare publisher's time, against %d", ratio, budget)
	}
}
