package robot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const (
	pumpLimit   = 5 * time.Second
	wateringFor = 2 * time.Second
	siteFolder  = 256 << 10 // of traces
)

const siteHead = `
devices:
  pump: {driver: relay, moves: true}
  lamp: {driver: relay, keeps: 10h}
  gate: {driver: relay}
  bed: {driver: mqtt, broker: "mqtt://127.0.0.1", readings: {moisture: {topic: bed, max_age: 1000h, wait: false}}}
facts: {dry: bed.moisture < 50, lit: lamp.on}
interlocks: {shut: not gate.on}
actions:
  water: {when: bed.moisture < 50, do: [{pump.pulse: , until: bed.moisture > 50}]}
  light: {when: not lamp.on and bed.moisture > 0, do: [lamp.on]}
  darken: {when: lamp.on and bed.moisture > 0, do: [lamp.off]}
`

// A relay is a device that reports as it changes, so a month of it costs nothing. Its site's lock guards it.
type relay struct {
	site      *site
	name      string
	host      driver.Host
	on, deaf  bool
	since     time.Time // it was last switched on
	longest   time.Duration
	afterStop func() // if set, is called once, by the next stop
}

func (r *relay) Connect(ctx context.Context) error { return r.Refresh(ctx) }
func (r *relay) Enable(ctx context.Context) error  { return r.Stop(ctx) }
func (r *relay) Watch(ctx context.Context) error   { <-ctx.Done(); return nil }

func (r *relay) Refresh(context.Context) error {
	r.site.reporting.Lock()
	defer r.site.reporting.Unlock()
	var host driver.Host
	var on bool
	r.site.with(func() { host, on = r.host, r.on })
	host.Report(driver.Sample{Name: "on", Value: driver.Flag(on)})
	return nil
}

func (r *relay) Do(_ context.Context, operation string, _ driver.Args) error {
	var deaf bool
	if r.site.with(func() { deaf = r.deaf }); deaf && operation == "off" {
		return errors.New("no reply")
	}
	r.set(operation != "off")
	return nil
}

func (r *relay) Stop(context.Context) (err error) {
	var then func()
	if r.site.with(func() {
		if then, r.afterStop = r.afterStop, nil; r.deaf {
			err = errors.New("no reply")
		}
	}); err == nil && r.name != "gate" {
		r.set(false)
	}
	if then != nil {
		then()
	}
	return err
}

func (r *relay) set(on bool) {
	s := r.site
	s.with(func() {
		if r.on && !on {
			r.longest = max(r.longest, time.Since(r.since))
		} else if on && !r.on {
			r.since = time.Now()
		}
		if on != r.on && r.name != "gate" {
			s.note(r.name + map[bool]string{true: " on", false: " off"}[on])
		}
		r.on = on
	})
	if on && r.name == "pump" {
		time.AfterFunc(wateringFor, func() {
			if r.isOn() {
				s.setSoil(60)
			}
		})
	}
	_ = r.Refresh(context.Background())
}

func (r *relay) isOn() (on bool) { r.site.with(func() { on = r.on }); return on }

// A site is a served robot with its world, its model and its disk, on the clock of a synctest bubble.
// All but the program outlive a restart.
type site struct {
	*testing.T
	*supervise.Supervisor
	file             *File
	state, holder    string
	manual           bool // it is served without --auto
	began            time.Time
	pump, lamp, gate *relay
	end              func(cause ending.Reason) // nil while the program is down
	started          func(task string)
	ended            func(loop.Outcome)
	recorded         func(trace.Record, []byte)

	reporting sync.Mutex // keeps reports in order, and is taken before mu
	mu        sync.Mutex
	log       []string
	soil      float64
	hear      func(driver.Message)
	linked    func(error)
	zone      *time.Location
	ahead     time.Duration // of the time of day
	failures  int           // of the model, that are still to come

	clockUnset, brokerDown, diskFull, modelHangs bool
}

// withSite begins at 06:00 on a Monday, with moist soil and the program not yet started.
func withSite(t *testing.T, text string, test func(s *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, state: t.TempDir(), began: time.Now(), soil: 60, zone: time.UTC, started: func(string) {}, ended: func(loop.Outcome) {}}
		s.ahead = time.Until(time.Date(2027, 3, 1, 6, 0, 0, 0, time.UTC))
		s.pump, s.lamp, s.gate = &relay{site: s, name: "pump"}, &relay{site: s, name: "lamp"}, &relay{site: s, name: "gate"}
		var err error
		if s.file, err = load("site.yaml", func(string) ([]byte, error) { return []byte(siteHead + text), nil }, []driver.Driver{{Name: "relay", Configure: s.configure}}); err != nil {
			t.Fatal(err)
		}
		defer func() {
			if s.end != nil {
				s.end(ending.Signal)
			}
			time.Sleep(time.Minute)
		}()
		test(s)
	})
}

func (s *site) configure(section conf.Node) driver.Spec {
	spec, r := driver.Spec{Readings: []driver.Reading{{Name: "on", Kind: driver.KindFlag, MaxAge: 1000 * time.Hour}}}, s.gate
	if section.Get("moves").Flag() {
		r, spec.Operations = s.pump, []driver.Operation{{Name: "pulse", Lasts: pumpLimit}}
	} else if s.lamp.host.Report == nil {
		r, spec.Operations = s.lamp, []driver.Operation{{Name: "on", Effect: driver.Switches, Instant: true}, {Name: "off", Effect: driver.Switches, Instant: true}}
	}
	r.host.Report = func(...driver.Sample) {}
	spec.New = func(host driver.Host) driver.Device { s.with(func() { r.host = host }); return r }
	return spec
}

func (s *site) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *site) note(text string) {
	const most = 100
	s.log = append(s.log[max(0, len(s.log)-most):], fmt.Sprint(time.Since(s.began).Truncate(time.Second), " ", text))
}

// until lets all that is due by a time since the beginning happen.
func (s *site) until(at time.Duration) {
	time.Sleep(at - time.Since(s.began))
	synctest.Wait()
}

func (s *site) now() (now time.Time, set bool) {
	s.with(func() { now, set = time.Now().Add(s.ahead).In(s.zone), !s.clockUnset })
	return now, set
}

func (s *site) setSoil(moisture float64) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	var hear func(driver.Message)
	if s.with(func() {
		if s.soil = moisture; !s.brokerDown {
			hear = s.hear
		}
	}); hear != nil {
		hear(driver.Message{Topic: "bed", Payload: fmt.Append(nil, moisture)})
	}
}

func (s *site) setBroker(up bool) {
	var linked func(error)
	var soil float64
	if s.with(func() { s.brokerDown, linked, soil = !up, s.linked, s.soil }); linked != nil {
		linked(map[bool]error{false: errors.New("the broker is away")}[up])
	}
	s.setSoil(soil)
}

func (s *site) subscribe(_ context.Context, _ *robotfile.Device, hear func(driver.Message), changed func(error)) (leave func(), err error) {
	s.with(func() {
		if s.brokerDown {
			err = errors.New("the broker is away")
		} else {
			s.hear, s.linked = hear, changed
		}
	})
	if err == nil {
		s.setBroker(true)
	}
	return func() {}, err
}

// siteModel is the rules, but for the site's outages.
type siteModel struct {
	model.Model
	site *site
}

func (m siteModel) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	var fails, hangs bool
	m.site.with(func() {
		fails, hangs, m.site.failures = m.site.failures > 0, m.site.modelHangs, max(0, m.site.failures-1)
	})
	if fails && hangs {
		<-ctx.Done()
		return model.Reply{}, ctx.Err()
	} else if fails {
		return model.Reply{}, errors.New("503")
	}
	return m.Model.Ask(ctx, request)
}

type siteDisk struct {
	io.Writer
	site *site
}

func (d siteDisk) Write(line []byte) (int, error) {
	var full bool
	if d.site.with(func() { full = d.site.diskFull }); full {
		return 0, syscall.ENOSPC
	}
	return d.Writer.Write(line)
}

// serve starts the program, as `serve --auto` does.
func (s *site) serve() {
	r := New(s.file, Options{Now: s.now, subscribe: s.subscribe})
	u := r.Unattended()
	u.Resume, u.Permission = !s.manual, supervise.NewPermission(s.state, "site")
	u.Permission.Holder = s.holder
	u.Beat, u.BeatPeriod = func() error { return nil }, time.Second
	s.Supervisor = supervise.New(supervise.Config{
		Env: r, Tasks: s.file.Tasks(), Gate: gate.Defaults(), Serve: true, Handoff: true, Idle: r.Idle, Unattended: u,
		Prepare: func(task env.Task) supervise.Job {
			s.with(func() { s.note("start " + task.Name) })
			s.started(task.Name)
			file := trace.NewCappedFile(filepath.Join(s.state, "traces", trace.NewRunID()+".jsonl"), siteFolder)
			return supervise.Job{
				Config: loop.Config{Env: r, Task: task, Limits: s.file.Limits, Model: siteModel{s.file.Rules(task), s}, Trace: siteDisk{file, s}, Watch: s.recorded},
				After:  func(outcome loop.Outcome) { _ = file.Close(); s.ended(outcome) },
			}
		},
	})
	ctx, cancel := context.WithCancelCause(context.Background())
	served, supervisor := make(chan *trace.Stop), s.Supervisor
	go func() { served <- supervisor.Serve(ctx) }()
	s.end = func(reason ending.Reason) {
		cancel(ending.Because(reason, "the test ended it"))
		<-served
		r.Close()
		synctest.Wait()
		s.end = nil
	}
	synctest.Wait()
}

// crash leaves the permission as it is at this instant. The devices get their stop, as from a sentinel.
func (s *site) crash() {
	synctest.Wait()
	folder := filepath.Join(s.state, "auto")
	entries, _ := os.ReadDir(folder)
	info, _ := entries[0].Info()
	s.end(ending.RuntimeLost)
	path := filepath.Join(folder, info.Name())
	if err := cmp.Or(os.RemoveAll(folder), os.Mkdir(folder, 0o750), os.WriteFile(path, nil, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime())); err != nil {
		s.Fatal(err)
	}
}

func (s *site) give(command supervise.Command) {
	s.Helper()
	status, _ := s.Status()
	command.Token = status.Token
	if err := s.Do(command); err != nil {
		s.Errorf("%s: %v", command.Command, err)
	}
	synctest.Wait()
}

func (s *site) wantLog(want string) {
	s.Helper()
	var got string
	if s.with(func() { got = strings.Join(s.log, ", ") }); got != want {
		s.Errorf("what happened is\n%s\nand not\n%s", got, want)
	}
}

// wantState takes a text such as "idle auto" or "stopped interlock".
func (s *site) wantState(want string) {
	s.Helper()
	status, _ := s.Status()
	got := string(status.State) + map[bool]string{true: " auto"}[status.Auto]
	if status.State == supervise.Stopped {
		got += " " + string(status.Reason)
	}
	if got != want {
		s.Errorf("at %s it is %s (%s), not %s", time.Since(s.began), got, status.Detail, want)
	}
}

func (s *site) wantSkipped(why string) {
	s.Helper()
	if status, _ := s.Status(); !strings.Contains(status.Triggers[0].Skipped, why) {
		s.Errorf("the trigger is %+v, and was not skipped for %q", status.Triggers[0], why)
	}
}
