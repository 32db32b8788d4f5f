package app_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/app"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

// A relay is a device whose state the test can see.
type relay struct {
	wire     sync.Mutex
	on       atomic.Bool
	switched chan struct{}
	late     func(context.Context) // if set, comes before a write that nothing can cancel
	host     driver.Host
}

func (r *relay) Connect(ctx context.Context) error { return r.Refresh(ctx) }
func (r *relay) Enable(context.Context) error      { return nil }
func (r *relay) Watch(ctx context.Context) error   { <-ctx.Done(); return nil }

func (r *relay) Stop(context.Context) error {
	r.wire.Lock()
	defer r.wire.Unlock()
	r.on.Store(false)
	return nil
}

func (r *relay) Do(ctx context.Context, _ string, _ driver.Args) error {
	if r.late != nil {
		r.late(ctx)
		ctx = context.Background()
	}
	r.wire.Lock()
	defer r.wire.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	r.on.Store(true)
	r.switched <- struct{}{}
	return nil
}

func (r *relay) Refresh(context.Context) error {
	r.host.Report(driver.Sample{Name: "on", Value: driver.Flag(r.on.Load())})
	return nil
}

func (r *relay) driver() driver.Driver {
	return driver.Driver{Name: "relay", Configure: func(conf.Node) driver.Spec {
		return driver.Spec{
			Readings:   []driver.Reading{{Name: "on", Kind: driver.KindFlag, MaxAge: time.Hour}},
			Operations: []driver.Operation{{Name: "on", Effect: driver.Switches, Instant: true}},
			New:        func(host driver.Host) driver.Device { r.host = host; return r },
		}
	}}
}

// openRelay opens a robot to be served, whose one task switches a relay on and then waits.
func openRelay(t *testing.T, wait, more string, options app.Options) (*app.App, *app.Robot, *relay) {
	t.Helper()
	path, r := filepath.Join(t.TempDir(), "relay.yaml"), &relay{switched: make(chan struct{}, 2)}
	text := `
sentinel: {heartbeat: 5s}
devices: {relay: {driver: relay, keeps: 1h}}
facts: {lit: relay.on}
actions: {go: {description: Go., do: [relay.on, wait: ` + wait + `]}}
tasks: {go: {goal: Go., done: lit, rules: [{do: go}]}}
` + more
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	robot, err := app.Init(r.driver()).LoadRobot(path)
	if err != nil {
		t.Fatal(err)
	}
	options.Model, options.Serve, options.StateDir = robot.File.Rules(robot.File.Tasks()[0]), true, t.TempDir()
	opened, err := app.Open(t.Context(), robot, options)
	if err != nil {
		t.Fatal(err)
	}
	return opened, robot, r
}

func startTask(t *testing.T, opened *app.App) {
	t.Helper()
	status, _ := opened.Supervisor().Status()
	if err := opened.Supervisor().Do(supervise.Command{Command: supervise.Start, Token: status.Token}); err != nil {
		t.Fatal(err)
	}
}

func TestClosingInMidRunStopsTheRobot(t *testing.T) {
	opened, _, relay := openRelay(t, "1m", "on_stop: [relay.on, wait: 2s]", app.Options{})
	ctx, end := context.WithCancel(t.Context())
	served := make(chan struct{})
	go func() { opened.Serve(ctx); close(served) }()
	startTask(t, opened)
	<-relay.switched
	opened.Close()
	end()
	if <-served; relay.on.Load() {
		t.Error("it is on, and the sentinel has been dismissed")
	}
}

func TestClosingInMidRunStopsACallThatOutlastsItsStop(t *testing.T) {
	opened, robot, relay := openRelay(t, "1m", "", app.Options{})
	writing, ended := make(chan struct{}), make(chan loop.Outcome)
	relay.late = func(ctx context.Context) { close(writing); <-ctx.Done(); time.Sleep(100 * time.Millisecond) }
	go func() { ended <- opened.Run(t.Context(), robot.File.Tasks()[0]) }()
	<-writing
	opened.Close()
	if outcome := <-ended; relay.on.Load() || !outcome.Stop.Confirmed {
		t.Errorf("on: %t, after %+v", relay.on.Load(), outcome.Stop)
	}
}

func TestAPanicInServeStopsWhatIsKept(t *testing.T) {
	opened, _, relay := openRelay(t, "1ms", "", app.Options{Ended: func(loop.Outcome, string) { panic("a bug") }})
	startTask(t, opened)
	defer func() {
		if <-relay.switched; recover() == nil || relay.on.Load() {
			t.Error("it is on, and the sentinel has been dismissed")
		}
	}()
	defer opened.Close()
	opened.Serve(t.Context())
}

func TestRunKeepsNothingEvenIfItWasOpenedToServe(t *testing.T) {
	opened, robot, relay := openRelay(t, "1ms", "", app.Options{})
	defer opened.Close()
	if end := opened.Run(t.Context(), robot.File.Tasks()[0]).End; end.Executed != 1 || relay.on.Load() {
		t.Errorf("on: %t, after %+v", relay.on.Load(), end)
	}
}
