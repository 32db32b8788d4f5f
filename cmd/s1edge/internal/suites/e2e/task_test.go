package e2e

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestTasksCompleteInSimulation(t *testing.T) {
	t.Parallel()
	for task, world := range map[string]string{
		"swap":     "blue block at left, red block at right",
		"move_red": "blue block at right, red block at middle",
	} {
		t.Run(task+" by the rules", func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.FastArm)
			exit := a.run("--sim", "--task", task)
			header := a.wantEnd(exit, ending.EnvironmentTerminal).Header
			if header.Model != "rules" || !header.Simulated || header.Task != task {
				t.Errorf("header has model %q, simulated %t and task %q", header.Model, header.Simulated, header.Task)
			}
			rig.WantText(t, exit.Stdout, world, "simulated", "not a model")
			a.wantUntouched()
		})
		t.Run(task+" by a model", func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.FastArm, rig.LongDeadline)
			server := modeltest.NewServer(t, planMoves)
			exit := a.run("--sim", "--task", task, "--model-url", server.URL)
			steps := a.wantEnd(exit, ending.EnvironmentTerminal).End.Steps
			rig.WantText(t, exit.Stdout, world)
			if len(server.Requests()) != steps || server.Connections() != 1 {
				t.Errorf("%d steps took %d requests on %d connections", steps, len(server.Requests()), server.Connections())
			}
			a.wantUntouched()
		})
	}
}

func TestTaskCompletesOnHardware(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.LongDeadline)
	trace := a.wantEnd(a.run("--model-url", rig.ModelURL(t, planMoves)), ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")
	a.WantBlock(blue, "right")
	a.WantHeld()
	if trace.Header.Simulated || trace.End.GoalMet == nil || !*trace.End.GoalMet {
		t.Errorf("simulated is %t and the end is %+v", trace.Header.Simulated, trace.End)
	}
}

func TestGoalReplacesTheTask(t *testing.T) {
	t.Parallel()
	const goal = "Put the blue block on the middle pad."
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	trace := a.wantEnd(a.run("--goal", goal, "--model-url", rig.ModelURL(t, planMoves)), ending.GoalReached)
	a.WantBlock(blue, "middle")
	a.WantBlock(red, "left")
	if trace.Header.Goal != goal || trace.Header.Task != "" || trace.End.GoalMet != nil {
		t.Errorf("goal %q, task %q, end %+v; want the goal alone, unmeasured", trace.Header.Goal, trace.Header.Task, trace.End)
	}
}

func TestGoalHasNoRules(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	exit := a.run("--sim", "--goal", "Put the red block on the middle pad.")
	a.wantEnd(exit, ending.EscalationRequested)
	rig.WantText(t, exit.Stdout, "set up a model", "arm at home, blue block at right, red block at left")
}
