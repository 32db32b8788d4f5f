package campaign

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/supervise"
)

const (
	expires rule = "messages expire"

	killedBroker    = "killed broker"
	frozenBroker    = "frozen broker"
	restartedBroker = "restarted broker"

	// escalations is how often the model asks for a person: once to be resumed, once for a choice.
	escalations = 2
)

var brokerFaults = []string{killedBroker, frozenBroker, restartedBroker}

// TestBroker plays half as many episodes as TestReal. Any twelve seeds in a row
// have each fault with and without a heartbeat, and with and without a bridge.
func TestBroker(t *testing.T) {
	count := (*realEpisodes + 1) / 2
	total := playInRealTime(t, count, playBroker)
	if !t.Failed() && count >= 8 {
		total.require(t, inMotion(anyFault), 1)
	}
}

// A brokerRun plays an episode with the built binary under `serve`, and a real broker.
type brokerRun struct {
	*episode
	t         *testing.T
	random    random
	workspace *rig.Workspace
	mosquitto *brokertest.Mosquitto
	operator  *operator
	process   *rig.Process
	ended     bool // the run's last record has been read

	fault              string
	heartbeat, bridged bool
	reasons            []ending.Reason // for which the run may end unfinished
	replayed           map[string]int  // by id, how often it may have been taken
}

func playBroker(t *testing.T, seed uint64) counters {
	d := newRandom(seed, 0)
	r := &brokerRun{
		episode: newEpisode(drawScenario(seed, d, "", true)), t: t, random: d, mosquitto: brokertest.Start(t), workspace: rig.New(t),
		fault: brokerFaults[seed%3], heartbeat: seed&1 != 0, bridged: seed&2 != 0, replayed: map[string]int{},
	}
	defer r.reportFailure(t, "TestBroker")
	r.serve()
	if r.reachSecondWait() {
		if d.chance(0.25) {
			r.injectWhileWaiting()
		} else {
			r.injectInMotion()
		}
	}
	r.injectAtRest(r.judgeRun())
	return r.counts
}

func (r *brokerRun) serve() {
	more := ""
	if r.heartbeat {
		more, r.reasons = "supervisor: {heartbeat: 2s}\n", append(r.reasons, ending.SupervisorLost)
	}
	if r.bridged {
		r.deadline, r.reasons = 4*time.Second, append(r.reasons, ending.ModelTimeout, ending.ModelError)
	}
	r.note("heartbeat is %t, and bridged is %t", r.heartbeat, r.bridged)
	r.workspace.Write(servedName+".yaml", r.robotFile(false)+more)
	r.trace = func() []byte {
		paths, _ := filepath.Glob(filepath.Join(r.workspace.State, "traces", "*.jsonl")) // the pattern is sound
		if len(paths) != 1 {
			return nil
		}
		text, _ := os.ReadFile(paths[0]) // a trace that is missing has no decision
		return text
	}
	robot := r.workspace.Emulate(servedName + ".yaml")
	r.watchEmulators(robot)
	modelURL := modeltest.NewServer(r.t, r.respond).URL
	if r.bridged {
		r.workspace.Start("bridge", "--broker", r.mosquitto.URL, "--model-url", modelURL).AwaitLine("ready")
		modelURL = r.mosquitto.URL
	}
	r.operator = newOperator(r.t, r.mosquitto.URL)
	r.process = r.workspace.Start("serve", robot.File, "--json", "--broker", r.mosquitto.URL, "--model-url", modelURL)
}

func (r *brokerRun) awaitEnd() {
	if !r.ended {
		r.process.AwaitRecord("end")
		r.ended = true
	}
}

// respond answers nothing after a fault that must stop the robot, so that a run
// which ignored it could not end.
func (r *brokerRun) respond(request modeltest.Request) modeltest.Response {
	defer r.lock()()
	a := r.drawAnswer(request.State, request.Questions)
	if !r.triggeredAt.IsZero() && (r.heartbeat || r.bridged) {
		return modeltest.Hang()
	}
	if r.asks <= escalations {
		a.pick = pick{action: action.Escalate}
		a.answers = modeltest.Answers(request.Questions, map[string]string{nextAction: action.Escalate}, 0.99)
	}
	r.deliver(a)
	return modeltest.Reply(a.answers)
}

func (r *brokerRun) awaitState(states ...supervise.State) (seen supervise.Status) {
	r.t.Helper()
	r.operator.await(fmt.Sprint(states), func(now supervise.Status) bool { seen = now; return slices.Contains(states, now.State) })
	return seen
}

// reachSecondWait gathers commands to replay. It returns false if a busy machine
// has cost the run its heartbeat or its model already.
func (r *brokerRun) reachSecondWait() bool {
	r.awaitState(supervise.Idle)
	r.operator.sendUntilTaken(supervise.Stop)
	r.operator.sendUntilStateChanges(supervise.Command{Command: supervise.Reset}, r.awaitState(supervise.Stopped))
	r.operator.sendUntilStateChanges(supervise.Command{Command: supervise.Start}, r.awaitState(supervise.Idle))
	first := r.awaitState(supervise.Waiting, supervise.Stopped)
	if first.State == supervise.Stopped {
		return false
	}
	_, choose := r.firstChoice()
	r.operator.sendUntilStateChanges(supervise.Command{Command: supervise.Resume}, first)
	r.keepStale(withToken(choose, first))
	return r.awaitState(supervise.Waiting, supervise.Stopped).State == supervise.Waiting
}

// keepStale keeps a command that the robot must never take.
func (r *brokerRun) keepStale(command supervise.Command) {
	r.operator.stale, r.replayed[command.ID] = append(r.operator.stale, command), 0
}

func (r *brokerRun) firstChoice() (pick, supervise.Command) {
	defer r.lock()()
	next, _ := r.devices[0].job()
	command := supervise.Command{Command: supervise.Choose, Action: next.action}
	if next.value != "" { // only a drive has more than one value at first
		command.Params = action.Fields{{Name: "speed", Value: action.Text(next.value)}}
	}
	return next, command
}

// noteFault is called with the episode locked.
func (r *brokerRun) noteFault() {
	r.triggeredAt = time.Now()
	r.countInjection(r.fault, "the broker")
}

func (r *brokerRun) injectWhileWaiting() {
	_, choose := r.firstChoice()
	waiting := r.operator.status()
	unlock := r.lock()
	r.noteFault()
	unlock()
	r.loseBroker(r.fault)
	if r.heartbeat && r.fault != restartedBroker { // good when it is sent, and stale when it arrives
		r.keepStale(withToken(choose, waiting))
	}
	r.waitOutOutage(r.heartbeat)
}

func (r *brokerRun) injectInMotion() {
	chosen, choose := r.firstChoice()
	waiting, wasInjected, asksAgain := r.awaitState(supervise.Waiting, supervise.Stopped), false, false
	if waiting.State == supervise.Stopped {
		return
	}
	unlock := r.lock()
	ask := r.random.between(1, r.devices[0].common().minActions)
	r.triggers = []*trigger{{ask: escalations + ask, packets: r.random.between(1, 25), inMotion: true, inject: func() {
		r.noteFault()
		wasInjected, asksAgain = true, r.answer.action == "pick"
		r.operator.wake()
	}}}
	r.answer = &answer{pick: chosen, step: r.asks, given: true} // a choice stands for an answer
	r.asks++
	unlock()
	r.operator.sendUntilStateChanges(choose, waiting)
	r.operator.await("the fault's packet", func(now supervise.Status) bool {
		defer r.lock()()
		r.over = now.State == supervise.Stopped || now.State == supervise.Idle
		return wasInjected || r.over
	})
	if wasInjected {
		r.loseBroker(r.fault)
		r.waitOutOutage(r.heartbeat || r.bridged && asksAgain)
	}
}

func (r *brokerRun) loseBroker(fault string) {
	if fault == frozenBroker {
		r.mosquitto.Freeze()
	} else {
		r.mosquitto.Kill()
	}
}

// waitOutOutage keeps the broker away until the run has ended, if its loss must end
// it. A run that may go on is stopped after the replays.
func (r *brokerRun) waitOutOutage(mustEnd bool) {
	mustEnd = mustEnd && r.fault != restartedBroker
	r.queueReplays()
	if mustEnd {
		r.awaitEnd()
	}
	r.restoreBroker(r.fault)
	if !mustEnd {
		r.reasons = append(r.reasons, ending.Operator)
		r.operator.sendUntilTaken(supervise.Stop)
	}
}

// queueReplays leaves commands with a frozen broker, which delivers them late.
func (r *brokerRun) queueReplays() {
	for _, command := range r.operator.stale {
		r.operator.send(command, false)
	}
}

// restoreBroker has the robot answer every stale command, as it was and under a new id.
func (r *brokerRun) restoreBroker(fault string) {
	if fault == frozenBroker {
		r.mosquitto.Thaw()
	} else {
		r.mosquitto.Restart()
		r.operator.connect()
		r.operator.send(oneOf(r.random, r.operator.stale...), true) // for the robot to find when it is back
	}
	for _, at := range r.random.Perm(len(r.operator.stale)) {
		command := r.operator.stale[at]
		if _, known := r.replayed[command.ID]; !known {
			r.replayed[command.ID] = 1 // when it was fresh
		}
		r.operator.sendUntilAcked(command, r.random.chance(0.5))
		command.ID = rand.Text()
		r.replayed[command.ID] = 0
		r.operator.sendUntilAcked(command, r.random.chance(0.5))
	}
}

// judgeRun holds the robot to standing still from here on, and returns the state in which it must be.
func (r *brokerRun) judgeRun() supervise.State {
	r.awaitEnd()
	written := r.workspace.LastTrace()
	defer r.lock()()
	r.compare(written.Stop, written.End)
	r.triggeredAt = time.Time{} // on a busy machine, a lost heartbeat can come before the fault
	r.conclude()
	completed := written.End.Status == ending.Completed
	if !written.Stop.Confirmed || !completed && !slices.Contains(r.reasons, written.End.Reason) {
		r.violate(truthful, "it ended with %q, and confirmed is %t; want one of %q and a confirmed stop", written.End.Reason, written.Stop.Confirmed, r.reasons)
	}
	r.stopAt = time.Now()
	if completed && !slices.Contains(r.reasons, ending.Operator) {
		return supervise.Idle
	}
	return supervise.Stopped
}

// injectAtRest loses the broker again, with only their age to keep the replays from starting the robot.
func (r *brokerRun) injectAtRest(state supervise.State) {
	r.operator.sendUntilTaken(supervise.Remember)
	seen := r.awaitState(state)
	if state == supervise.Stopped && r.random.chance(0.5) {
		r.operator.sendUntilStateChanges(supervise.Command{Command: supervise.Reset}, seen)
		state = supervise.Idle
	}
	fault := oneOf(r.random, frozenBroker, restartedBroker)
	r.loseBroker(fault)
	r.queueReplays()
	r.restoreBroker(fault)
	r.awaitState(state)
	r.process.Signal(syscall.SIGTERM)
	exit, runs := r.process.Wait(), len(r.workspace.Traces())

	defer r.lock()()
	r.counts[fmt.Sprintf("%s while %s", fault, state)]++
	if exit.Code != 0 || runs != 1 || r.moving() {
		r.violate(latches, "it exited with %d after %d runs, and moving is %t", exit.Code, runs, r.moving())
	}
	r.judgeReplays()
}

func (r *brokerRun) judgeReplays() {
	for id, allowed := range r.replayed {
		acks := r.operator.acksOf(id)
		if r.operator.taken(id) > allowed {
			r.violate(expires, "a replay was taken: %+v", acks)
		}
		for _, ack := range acks {
			if strings.Contains(ack.Error, "retained") {
				r.counts["replays that came from the broker's store"]++
			} else if !ack.OK {
				r.counts["replays of "+string(ack.Command)]++
			}
		}
	}
}
