package servo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/servo/servosim"
	"s1edge/envs/robot"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
)

// An example is the example's emulated world, and the process that last opened it.
type example struct {
	*testing.T
	file  *robot.File
	board *boardsim.Board
	arm   *servosim.Arm
	state string
	robot *robot.Robot
}

func withExample(t *testing.T, test func(*example)) {
	file, err := robot.Load("../../envs/examples/servo-arm.yaml")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		board, attached := file.EmulatedBoard()
		c := &example{T: t, file: file, board: board, arm: attached["arm"].(*servosim.Arm), state: t.TempDir()}
		c.restart(false)
		defer func() { c.robot.Close() }()
		test(c)
	})
}

// restart is a new process. Unless it is simulated, it takes the emulator for hardware.
func (c *example) restart(simulated bool) {
	if c.robot != nil {
		c.robot.Close()
	}
	c.robot = robot.New(c.file, robot.Options{Hardware: c.board.NewProcess(), Simulated: simulated, StateDir: c.state})
}

func (c *example) wantEnding(reason ending.Reason, detail string) {
	c.Helper()
	task, _ := c.file.Task("")
	end := loop.New(loop.Config{Env: c.robot, Task: task, Model: c.file.Rules(task)}).Run(c.Context()).End
	if end.Reason != reason || !strings.Contains(end.Detail, detail) {
		c.Fatalf("ended with %s: %s; want %s: %s", end.Reason, end.Detail, reason, detail)
	}
}

func (c *example) wantQuestion(detail string) {
	c.Helper()
	before := len(c.board.Events())
	if c.wantEnding(ending.MemoryUnsure, detail); len(c.board.Events()) != before {
		c.Errorf("the run wrote %v", c.board.Events()[before:])
	}
}

func field(name, value string) action.Field {
	return action.Field{Name: name, Value: action.Text(value)}
}

func (c *example) remember(fields ...action.Field) {
	c.Helper()
	if err := c.robot.Remember(fields); err != nil {
		c.Fatal(err)
	}
}

func (c *example) wantGoalReached() {
	c.Helper()
	c.wantEnding(ending.EnvironmentTerminal, "")
	if world, record := c.arm.World(), c.arm.Record(); world != "arm at rest, bolt at tray" || record.Drops > 0 || record.LargestJump > 3 {
		c.Errorf("%s, after %+v", world, record)
	}
}

func TestTheExampleReachesItsGoalAndASimulationAsksNothing(t *testing.T) {
	withExample(t, func(c *example) {
		c.restart(true)
		time.Sleep(time.Hour)
		began := time.Now()
		if c.wantGoalReached(); time.Since(began) > 15*time.Second {
			c.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestNoPulseGoesOutUntilAPersonGivesTheStartingPose(t *testing.T) {
	withExample(t, func(c *example) {
		c.wantQuestion("with the gripper open and empty, and say which: run with `--remember arm.pose=rest`")
		c.arm.PlaceByHand("above_tray")
		c.remember(field("arm.pose", "above_tray"))
		c.wantGoalReached()
	})
}

func TestTheStartingPoseExpiresAndIsNeverSaved(t *testing.T) {
	withExample(t, func(c *example) {
		c.remember(field("arm.pose", "rest"))
		time.Sleep(3 * time.Minute)
		c.wantQuestion("counts for only 3 minutes")

		c.remember(field("arm.pose", "rest"), field("feeder", "a nut"))
		saved, err := os.ReadFile(filepath.Join(c.state, "memory", "servo-arm.json"))
		if !strings.Contains(string(saved), "a nut") || strings.Contains(string(saved), "arm.pose") {
			c.Errorf("saved %s (%v)", saved, err)
		}
		c.restart(false)
		c.wantQuestion("--remember arm.pose=rest")
	})
}

func TestAFaultVoidsTheStartingPose(t *testing.T) {
	withExample(t, func(c *example) {
		c.remember(field("arm.pose", "rest"))
		c.wantGoalReached()
		c.remember(field("arm.pose", "rest"))
		c.arm.ResetChip()
		time.Sleep(time.Second)
		c.wantQuestion("--remember arm.pose=rest")
	})
}

func TestAWrongWordChangesNothing(t *testing.T) {
	withExample(t, func(c *example) {
		for want, fields := range map[string]action.Fields{
			`did you mean "rest"?`:     {field("arm.pose", "rst"), field("feeder", "a nut")},
			`did you mean "arm.pose"?`: {field("arm.pos", "rest")},
			`memory has no "bin"`:      {field("arm.pose", "rest"), field("bin", "a nut")},
		} {
			if err := c.robot.Remember(fields); err == nil || !strings.Contains(err.Error(), want) {
				c.Errorf("got %v; want %s", err, want)
			}
		}
		if feeder := c.robot.Describe().Memory.Get("feeder").String(); feeder != "a bolt" {
			c.Errorf("the feeder has %s", feeder)
		}
		c.wantQuestion("--remember arm.pose=rest")
	})
}

func TestTheDoorStopsTheArmAndANewProcessCarriesOnFromItsPulses(t *testing.T) {
	withExample(t, func(c *example) {
		c.remember(field("arm.pose", "rest"))
		opens := time.Now().Add(time.Second)
		c.board.Wire("GPIO17", func() (int, bool) { return 0, time.Since(opens) < 0 || time.Since(opens) > time.Second })
		c.wantEnding(ending.Interlock, "door_shut")
		time.Sleep(2 * time.Second)
		if late := c.arm.Record().LastSetpoint.Sub(opens); late > 60*time.Millisecond || !strings.Contains(c.arm.World(), "between") {
			c.Errorf("%s, with a setpoint %s after the door opened", c.arm.World(), late)
		}

		c.restart(false)
		c.remember(field("arm.pose", "rest"))
		c.wantQuestion("pick was interrupted") // a pose confirms nothing else

		c.restart(false)
		c.remember(field("gripper", "nothing"))
		c.wantGoalReached()
	})
}

func TestAResultSaysThatNothingWasMeasured(t *testing.T) {
	withExample(t, func(c *example) {
		c.restart(true)
		c.arm.SetJammed("base", true)
		must(c.T, c.robot.Begin(c.Context(), env.Task{}))
		must(c.T, c.robot.Enable(c.Context()))
		execute, err := c.robot.Recheck(c.Context(), action.Call{Action: "pick"})
		must(c.T, err)
		result, err := execute(c.Context())
		const want = "every step ended well (arm: its servos give no feedback, so the motion was commanded, not measured)"
		if err != nil || result.Text != want || c.arm.Where("bolt") != "feeder" {
			c.Errorf("%+v, %v; %s", result, err, c.arm.World())
		}
	})
}
