package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/model/mqttmodel"
)

func TestAKilledBridgeCostsAFleetOnlyItsRequestsInFlight(t *testing.T) {
	t.Parallel()
	figures := (&fleet{robots: 10, steps: 20, period: 20 * time.Millisecond, thinking: 5 * time.Millisecond}).run(t)
	if figures.lost == 0 {
		t.Error("the kill hit no request, so it proves nothing")
	}
}

func BenchmarkFleet(b *testing.B) {
	for b.Loop() {
		figures := (&fleet{robots: 200, steps: 120, period: 500 * time.Millisecond, thinking: 150 * time.Millisecond}).run(b)
		b.ReportMetric(float64(len(figures.latencies)+figures.lost), "decisions")
		b.ReportMetric(float64(figures.lost), "lost")
		b.ReportMetric(float64(figures.inFlight), "in-flight-at-kill")
		b.ReportMetric(figures.oldestLost.Seconds()*1000, "oldest-lost-ms")
		for unit, percent := range map[string]int{"p50-ms": 50, "p99-ms": 99, "max-ms": 100} {
			b.ReportMetric(figures.latencies[(len(figures.latencies)-1)*percent/100].Seconds()*1000, unit)
		}
	}
}

// A fleet asks through one broker and two bridges, of which one is killed midway.
type fleet struct {
	robots, steps    int
	period, thinking time.Duration // between a robot's decisions; the model's time for one

	decisions  sync.Map // every *decision, by its goal
	asked      atomic.Int64
	victimHeld chan struct{} // the model is keeping a request of the victim's for the kill
	victimGone chan struct{} // closed once the broker has seen the victim go
}

type decision struct {
	goal         string // no two are alike
	afterKill    bool
	bySurvivor   atomic.Bool
	done         chan struct{}
	began, ended time.Time
	choice       string
	err          error
}

type figures struct {
	lost, inFlight int
	oldestLost     time.Duration   // at the kill
	latencies      []time.Duration // of the answered, in order
}

func (f *fleet) run(t testing.TB) figures {
	f.victimHeld, f.victimGone = make(chan struct{}, 1), make(chan struct{})
	config := broker.Config{URL: brokertest.Start(t).URL}
	server := modeltest.NewServer(t, f.respond)
	victim, survivor := startProcess(t, config.URL, server.URL, "victim"), startProcess(t, config.URL, server.URL, "survivor")
	witness := brokertest.Join(t, config, "witness")

	length := time.Duration(f.steps) * f.period
	ctx, giveUp := context.WithTimeout(t.Context(), length+brokertest.Patience)
	defer giveUp()
	var robots sync.WaitGroup
	for number := range f.robots {
		client, err := mqttmodel.New(config, fmt.Sprint("robot-", number), "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		robots.Go(func() { f.drive(ctx, client, number) })
	}

	select {
	case <-f.victimHeld:
	case <-ctx.Done():
		t.Fatal("the victim was given no share of the requests")
	}
	killed := time.Now()
	victim.kill()
	for range 2 { // the broker may read the first before it sees the victim go
		witness.Send("witness", "")
		witness.Next(func(broker.Message) bool { return true })
	}
	close(f.victimGone)

	robots.Wait()
	if err := survivor.finish(); err != nil {
		t.Error(err)
	}
	for _, d := range f.all() {
		if d.bySurvivor.Load() {
			<-d.done
		}
	}
	giveUp() // with both bridges gone, the rest can have no answer
	return f.judge(t, killed)
}

// respond is the model. Midway, it keeps one of the victim's requests for good.
func (f *fleet) respond(r modeltest.Request) modeltest.Response {
	if r.Header.Get("Authorization") == "Bearer survivor" {
		d, _ := f.decisions.Load(r.State.Goal)
		d.(*decision).bySurvivor.Store(true)
	} else if f.asked.Load() >= int64(f.robots*f.steps/2) {
		select {
		case f.victimHeld <- struct{}{}:
			return modeltest.Hang()
		default:
		}
	}
	time.Sleep(f.thinking)
	return firstOption(r)
}

// drive is one robot. It goes on for at least one decision after the kill.
func (f *fleet) drive(ctx context.Context, client *mqttmodel.Client, number int) {
	time.Sleep(f.period * time.Duration(number) / time.Duration(f.robots)) // robots are not in step
	pace := time.NewTicker(f.period)
	defer pace.Stop()
	victimGone := f.victimGone
	for step := 1; ctx.Err() == nil; step++ {
		select {
		case <-victimGone:
			victimGone = nil
		default:
		}
		d := &decision{goal: fmt.Sprintf("robot_%d_step_%d", number, step), afterKill: victimGone == nil, done: make(chan struct{})}
		f.decisions.Store(d.goal, d)
		f.asked.Add(1)
		go d.ask(ctx, client)
		select {
		case <-d.done:
		case <-victimGone: // it may be lost; if it is not, its answer still counts
		}
		if step >= f.steps && d.afterKill {
			return
		}
		<-pace.C
	}
}

func (d *decision) ask(ctx context.Context, client *mqttmodel.Client) {
	defer close(d.done)
	d.began = time.Now()
	reply, err := client.Ask(ctx, questionFor(d.goal))
	d.ended, d.choice, d.err = time.Now(), reply.Answers["next"].Choice, err
}

func (f *fleet) all() (all []*decision) {
	for _, d := range f.decisions.Range {
		all = append(all, d.(*decision))
	}
	return all
}

func (f *fleet) judge(t testing.TB, killed time.Time) (result figures) {
	for _, d := range f.all() {
		<-d.done
		inFlight := !d.afterKill && d.ended.After(killed)
		if inFlight {
			result.inFlight++
		}
		switch {
		case d.err == nil && d.choice != d.goal:
			t.Errorf("crossed: %s got the reply for %s", d.goal, d.choice)
		case d.err == nil:
			result.latencies = append(result.latencies, d.ended.Sub(d.began))
		case inFlight && !d.bySurvivor.Load() && errors.Is(d.err, context.Canceled):
			result.lost++
			result.oldestLost = max(result.oldestLost, killed.Sub(d.began))
		default:
			t.Errorf("%s was not in flight on the killed bridge, and failed: %v", d.goal, d.err)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	slices.Sort(result.latencies)
	return result
}
