package physicstest

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var lerobot = flag.String("lerobot", "", "the bin folder of a Python that has LeRobot and the plug-in")

const (
	followSpeed  = 90                  // degrees a second
	followStride = followSpeed * 0.020 // degrees, in the executor's longest step
	followLead   = 4.5                 // degrees, which is max_lead's default
)

// followFile takes the steps of its one action.
const followFile = `version: 1
name: follower
devices:
  arm:
    driver: feetech
    port: %s
    calibration: so101.json
    speed: %d
    follow: {socket: policy.sock, silence: 20s}
    poses:
      home: {shoulder_pan: 0, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}
memory: {skill: untried}
facts: {skill: memory.skill}
actions:
  skill:
    description: Run the learned skill.
    do: %s
    remember: {skill: tried}
tasks:
  try: {goal: Try the skill., done: skill == "tried", rules: [{do: skill}]}
`

func newFollower(t *testing.T, s setup, steps string) *simulation {
	if *lerobot == "" {
		t.Skip("it needs LeRobot: run `make test-lerobot`")
	}
	sim := newSimulation(t, atHome(s))
	sim.Write("follower.yaml", fmt.Sprintf(followFile, sim.port, followSpeed, steps))
	sim.Setenv("HF_HUB_OFFLINE", "1")
	sim.Setenv("OMP_NUM_THREADS", "1") // leaves a core for the physics
	return sim
}

// startLeRobot starts one of the programs that were installed with LeRobot.
func (sim *simulation) startLeRobot(program string, args ...string) *rig.Process {
	command := exec.Command(filepath.Join(*lerobot, program), args...)
	command.Dir, command.Env = sim.Dir, sim.Command().Env
	return sim.Launch(command)
}

func (sim *simulation) startScript(name string, args ...string) *rig.Process {
	return sim.startLeRobot("python", append([]string{rig.Must(filepath.Abs("learning/" + name))}, args...)...)
}

// follow starts a command of LeRobot's, and s1edge once that has loaded.
func (sim *simulation) follow(program string, args ...string) (policy, robot *rig.Process) {
	policy = sim.startLeRobot(program, append(args, "--robot.type=s1edge", "--robot.socket=policy.sock", "--play_sounds=false")...)
	policy.AwaitStderr("Waiting for s1edge at")
	return policy, sim.Start("run", "follower.yaml", "--model", "rules")
}

func (sim *simulation) replay(units string) (policy, robot *rig.Process) {
	sim.startScript("episode.py", "episode", units, "so101.json").Wait().Want(sim.t, 0)
	return sim.follow("lerobot-replay", "--robot.units="+units, "--robot.calibration=so101.json",
		"--dataset.repo_id=local/episode", "--dataset.root=episode", "--dataset.episode=0")
}

// wantTameGoals checks every goal that the servos received. It returns how near each came to a limit, in degrees.
func (sim *simulation) wantTameGoals() (nearest map[string]float64) {
	const tick = 360.0 / 4095
	var ranges map[string]struct {
		Min float64 `json:"range_min"`
		Max float64 `json:"range_max"`
	}
	rig.Check(sim.t, json.Unmarshal([]byte(sim.Read("so101.json")), &ranges))
	nearest = map[string]float64{}
	for joint, limits := range ranges {
		count, room, stride, lead, last := 0, math.Inf(1), 0.0, 0.0, 0.0
		for _, s := range sim.since(0) {
			for _, goal := range s.Goals[joint] {
				// A stop's goal falls back towards the joint, which is no jump.
				if count++; count > 1 && math.Abs(goal.To-goal.At) > math.Abs(last-goal.At) {
					stride = max(stride, math.Abs(goal.To-last)*tick)
				}
				room = min(room, (goal.To-limits.Min)*tick, (limits.Max-goal.To)*tick)
				lead, last = max(lead, math.Abs(goal.To-goal.At)*tick), goal.To
			}
		}
		sim.t.Logf("%s got %d goals: at most %.2f° apart and %.2f° from the joint, and %.2f° or more inside its limits", joint, count, stride, lead, room)
		if count == 0 || room < 0 || stride > followStride+2*tick || lead > followLead+1 { // the joint moves on after it is read
			sim.t.Errorf("%s jumped, passed a limit or was never driven", joint)
		}
		nearest[joint] = room
	}
	return nearest
}

const oneStep = "[arm.follow: {task: Move the block}]"

func TestLeRobotReplaysAnEpisode(t *testing.T) {
	for units, arm := range map[string]string{"degrees": "stiff", "normalized": "sagging"} {
		t.Run(units, func(t *testing.T) {
			sim := newFollower(t, servos[arm], oneStep)
			policy, robot := sim.replay(units)
			t.Log(robot.Wait().Want(t, 0).Stdout)
			policy.Wait().Want(t, 0)
			sim.wantBlocks(map[string]string{"red": "middle", "blue": "right"})
			sim.wantTameGoals()
		})
	}
}

func TestLeRobotRaisesAtAStop(t *testing.T) {
	sim := newFollower(t, servos["stiff"], oneStep)
	policy, robot := sim.replay("degrees")
	sim.await("mid-carry", func(s state) bool { return s.Boxes["red"].Z > 1.5*blockSize && s.Angles["shoulder_pan"] > -24 })
	robot.Signal(syscall.SIGINT)
	robot.Wait()
	policy.Wait().Want(t, 1, "RobotStopped")
	if end := sim.wantRest(); end.Boxes["red"].Z < 1.5*blockSize || end.Angles["shoulder_pan"] > -10 {
		t.Errorf("the arm went on to %v, with the block at %+v", end.Angles, end.Boxes["red"])
	}
}

func TestLeRobotRunsAnUntrainedPolicy(t *testing.T) {
	// The first two end in mid-chunk, one straight after the other. The last ends by the policy's done.
	const threeSteps = `
      - {arm.follow: {task: Turn}, until: arm.shoulder_pan_angle > 20}
      - {arm.follow: {task: Turn}, until: arm.shoulder_pan_angle > 40}
      - arm.move: {pose: home}
      - arm.follow: {task: Wave}`
	for strategy, c := range map[string]struct {
		steps  string
		resets int // of the policy and its queue: one at start-up, and under our strategy one a step
	}{"base": {oneStep, 1}, "s1edge": {threeSteps, 4}} {
		t.Run(strategy, func(t *testing.T) {
			sim := newFollower(t, servos["stiff"], c.steps)
			sim.startScript("policy.py", "act").Wait().Want(t, 0)
			port := strings.TrimSpace(sim.startScript("film.py").AwaitLine(""))
			policy, robot := sim.follow("lerobot-rollout", "--strategy.type="+strategy, "--policy.path=act", "--device=cpu",
				"--duration=12", "--robot.units=degrees", "--return_to_initial_position=false",
				"--robot.cameras={front: {type: zmq, server_address: 127.0.0.1, port: "+port+", width: 640, height: 480, fps: 30}}")
			t.Log(robot.Wait().Want(t, 0, "by a joint's range").Stdout)
			log := policy.Wait().Want(t, 0).Stderr
			t.Log(regexp.MustCompile(`infer +mean.* ms`).FindAllString(log, -1))
			if resets := strings.Count(log, "Resetting sync inference state"); resets != c.resets {
				t.Errorf("the policy was reset %d times, want %d", resets, c.resets)
			}
			sim.wantRest()
			if nearest := sim.wantTameGoals(); nearest["shoulder_pan"] > 3 || nearest["elbow_flex"] > 3 {
				t.Errorf("the policy never drove the arm to its limits: %v", nearest)
			}
		})
	}
}
