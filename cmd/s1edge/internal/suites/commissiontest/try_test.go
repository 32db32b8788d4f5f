package commissiontest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/trace"
)

func TestTryRunsOneActionAndRemembersIt(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t, rig.FastArm)
	workspace.Run("try", "arm.yaml", "pick", "pad=right").Want(t, 0, "chosen by the operator", "action_done")
	if run := workspace.LastTrace(); arm.Where("blue block") != feetechsim.InGripper || len(run.Decisions) != 1 || run.Decisions[0].By != trace.ByOperator || !run.Stop.Confirmed {
		t.Errorf("%s, after %s", arm.World(), run.Text)
	}
	workspace.Run("try", "arm.yaml", "place", "pad=left").Want(t, 1, "action_refused", `memory[pad] == "nothing"`, "gripper=blue block")
}

func TestTryMeetsConditionsAndInterlocksBeforeAnythingIsLive(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	for args, why := range map[string]string{
		"pik": `did you mean "pick"?`, "pick": "needs a value for pad", "pick pad=lft": `did you mean "left"?`, "pick left": "NAME=VALUE", "pick pda=left": "no parameter",
		"pick pad=left pad=right": "twice", "go_home --speed 0.25": "with the % sign", "go_home --speed 200%": "to 100%", "go_home --speed NaN%": "to 100%",
	} {
		workspace.Run(strings.Fields("try arm.yaml "+args)...).Want(t, 2, why)
	}
	workspace.Run("try", "arm.yaml", "place", "pad=middle").Want(t, 1, "arm.holding is false")
	arm.SetTemperature("gripper", 66)
	workspace.Run("try", "arm.yaml", "pick", "pad=left").Want(t, 1, "interlock servos_cool")
	wantOnlyRead(t, arm)
}

func TestTryReportsAGripOnNothing(t *testing.T) {
	t.Parallel()
	workspace, _ := withArm(t, rig.FastArm)
	workspace.Run("try", "arm.yaml", "pick", "pad=middle", "--remember", "middle=a ghost").Want(t, 1, "action_failed")
}

func TestAQuarterOfTheSpeedIsSentToTheArmAndAStopStillHolds(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	process := workspace.Start("try", "arm.yaml", "pick", "pad=left", "--speed", "25%")
	var once sync.Once
	defer arm.Observe(func(packet feetechsim.Packet) {
		if packet.Goals["shoulder_pan"] < -12 {
			once.Do(func() { process.Signal(syscall.SIGINT) })
		}
	})()
	process.Wait().Want(t, 1, "motion is at 25%")
	// A setpoint is never more than 20 ms ahead of the last, however late it is sent.
	const longestStep = 0.25*90*0.020 + 0.1
	var goals []float64
	for _, packet := range arm.Packets() {
		if goal, set := packet.Goals["shoulder_lift"]; set && packet.Goals["shoulder_pan"] > -11 {
			goals = append(goals, float64(goal))
		}
	}
	for i := 2; i < len(goals); i++ {
		if math.Abs(goals[i]-goals[i-1]) > longestStep {
			t.Fatalf("a goal went from %g to %g", goals[i-1], goals[i])
		}
	}
	if run := workspace.LastTrace(); len(goals) < 20 || run.End.Reason != ending.Signal || !run.Stop.Confirmed || arm.Moving() {
		t.Errorf("%d goals, and then %+v", len(goals), run.End)
	}
}

func TestSpeedScalesACartAndAGantryAndNamesWhatItCannot(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	board := addCart(workspace, rig.Edit{Old: "lasts: 3s", New: "lasts: 2s"}).Board("base")
	workspace.Run("run", "cart.yaml", "--model", "rules", "--speed", "25%", "--max-steps", "1").Want(t, 1)
	if !slices.ContainsFunc(board.Lines(), func(line serialsim.Line) bool { return line.Text == "DRIVE 15" }) {
		t.Errorf("the cart heard %v", board.Lines())
	}
	machine := addGantry(workspace, rig.Edit{Old: "left: {x: -70, y: -40, z: -12}", New: "left: {x: -2, y: -2, z: -2}"})
	workspace.Run("run", "gantry.yaml", "--model", "rules", "--speed", "50%", "--max-steps", "2").Want(t, 1, "FULL SPEED: gantry.home, gantry.spindle_on")
	if heard := fmt.Sprintf("%s", machine.Received()); !strings.Contains(heard, "F1200") || !strings.Contains(heard, "F300") || strings.Contains(heard, "F2400") {
		t.Errorf("the gantry heard %s", heard)
	}
}

func TestWhatFollowsASlowedMoveThatRanOutOfTimeIsLeftUndone(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	board := addCart(workspace,
		rig.Edit{Old: "lasts: 3s", New: "lasts: 2s"},
		rig.Edit{Old: "without asking the model\n", New: "\n      - base.beep\n"},
		rig.Edit{Old: "\ntasks:", New: "\nguards:\n  person: {instructions: 'Is a person in the way?', stop_above: 0.5}\ntasks:"},
	).Board("base")
	beeped := func() bool {
		return slices.ContainsFunc(board.Lines(), func(line serialsim.Line) bool { return line.Text == "BEEP" })
	}
	workspace.Run("try", "cart.yaml", "approach", "speed=20", "--speed", "25%").Want(t, 1, "go less far: base.drive", "the rest was left undone", "no guard can stop")
	if beeped() || board.Moving() {
		t.Errorf("the cart heard %v", board.Lines())
	}
	if workspace.Run("try", "cart.yaml", "approach", "speed=20").Want(t, 0); !beeped() {
		t.Error("at full speed, the action was not finished")
	}
}

func TestAShadowRunSendsNoActuatingByte(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	server := firstOfferModel(t)
	workspace.Run("run", "arm.yaml", "--shadow", "--model-url", server.URL).Want(t, 1, "pick(pad=left)", "not carried out", "shadow_ended", "0 executed")
	run := workspace.LastTrace()
	if wantOnlyRead(t, arm); !run.Header.Shadow || run.Decisions[0].Verdict != "run" || len(server.Requests()[1].State.History) > 0 {
		t.Errorf("%s", run.Text)
	}
	workspace.Run("run", "arm.yaml", "--shadow", "--model-url", server.URL, "--gate", "destructive=0.99").Want(t, 1, "no_confident_action", "left=red block")
	workspace.Run("trace", "replay", "last").Want(t, 0)
}

func TestNoEndOfAShadowRunSendsAStop(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		workspace, asked := rig.New(t), make(chan bool, 1)
		board := addCart(workspace, rig.Edit{Old: "tasks:", New: "on_stop: [base.beep]\ntasks:"}).Board("base")
		hanging := modeltest.NewServer(t, func(modeltest.Request) modeltest.Response { asked <- true; return modeltest.Hang() })
		process := workspace.Start("run", "cart.yaml", "--shadow", "--model-url", hanging.URL)
		rig.Await(t, "the request", asked)
		process.Signal(signal)
		process.Wait()
		if at := slices.IndexFunc(board.Lines(), func(line serialsim.Line) bool { return line.Kind != serialsim.Poll }); at >= 0 || workspace.LastTrace().End.Status != ending.Stopped {
			t.Errorf("after %s the board heard line %d of %v", signal, at, board.Lines())
		}
	}
}
