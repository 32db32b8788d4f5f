package metrics

import (
	"strconv"
	"time"

	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

const (
	maxReadings = 256 // for each robot
	// delivery is how long readings stand for the present, as on the page.
	delivery = time.Second
	unheard  = supervise.State("unheard")
)

var states = []supervise.State{supervise.Idle, supervise.Running, supervise.Paused, supervise.Waiting, supervise.Stopped, supervise.Offline, unheard}

// A Robot is how one stands.
type Robot struct {
	supervise.Status
	Heard       bool // the status can be believed
	Lost        bool // it went offline without a word
	Readings    env.Readings
	ReadingsAge time.Duration // since they were taken
}

// Text returns the metrics of some robots.
func (c *Counts) Text(robots []Robot) []byte {
	var p page
	for _, robot := range robots[:min(len(robots), maxRobots)] {
		p.robot = robot.Robot
		counted := c.of(robot.Robot)
		p.addStatus(robot, counted.inDoubt)
		p.addCounts(counted)
		p.addReadings(robot)
	}
	return p.text()
}

func (p *page) addStatus(r Robot, inDoubt bool) {
	p.gauge("info", "The version of s1edge, and the hash of the robot file.").
		add(1, "version", clip(r.Version), "file_sha256", clip(r.FileSHA256), "simulated", strconv.FormatBool(r.Simulated))
	p.gauge("heard", "1 while the robot is heard.").add(flag(r.Heard))
	now := states[placeIn(states, r.State)]
	if r.Lost || !r.Heard && now != supervise.Offline {
		now = unheard
	}
	for _, state := range states {
		p.gauge("state", "1 for the state that the robot is in.").add(flag(state == now), "state", string(state))
	}
	if r.Heard {
		p.gauge("auto", "1 in automatic mode.").add(flag(r.Auto))
	}
	p.gauge("stop_unconfirmed", "1 while a stop has failed, and a device may be moving.").add(flag(inDoubt || r.Unconfirmed && !r.Stopping))
	if !r.Heard && r.Stops == nil {
		return // a will has no counts, and zeros would pass for a restart
	}
	var stops [len(reasons)]float64
	for reason, count := range r.Stops {
		stops[placeIn(reasons[:], reason)] += float64(count)
	}
	for i, reason := range reasons {
		p.counter("stops_total", "Stops that needed a reset, by first cause.").add(stops[i], "cause", string(reason))
	}
}

// addCounts writes zeros too, or Prometheus would miss the first of each kind.
func (p *page) addCounts(t tally) {
	p.counter("unconfirmed_stops_total", "Stops that a device did not confirm.").add(t.unconfirmed)
	for i, reason := range reasons {
		p.counter("runs_total", "Runs, by how they ended.").add(t.runs[i], "reason", string(reason))
	}
	for i, verdict := range verdicts {
		p.counter("verdicts_total", "The model's picks, by verdict.").add(t.verdicts[i], "verdict", string(verdict))
	}
	p.counter("model_unanswered_total", "Requests that got no answer fit to judge.").add(t.unanswered)
	latency := p.family("model_latency_seconds", "histogram", "How long the model took over an answer.")
	for i, bound := range latencyBounds {
		latency.addPart("_bucket", t.within[i], "le", number(bound))
	}
	latency.addPart("_bucket", t.answers, "le", "+Inf")
	latency.addPart("_sum", t.seconds)
	latency.addPart("_count", t.answers)
}

func (p *page) addReadings(r Robot) {
	seen := map[string]bool{}
	for _, reading := range r.Readings.Readings {
		name := clip(reading.Name)
		if seen[name] || len(seen) == maxReadings {
			continue
		}
		seen[name] = true
		age, hasValue := reading.AgeMS/1000+r.ReadingsAge.Seconds(), !reading.Value.IsNull()
		fresh := r.ReadingsAge <= delivery || age <= reading.MaxAgeMS/1000
		p.gauge("reading_known", "1 while a reading has a value that is fresh.").add(flag(r.Heard && hasValue && fresh), "reading", name)
		if hasValue || reading.AgeMS > 0 { // one that never came has no age
			p.gauge("reading_age_seconds", "The time since a reading last came.").add(age, "reading", name)
		}
	}
}
