package physicstest

import (
	"math"
	"testing"
)

func TestMoveRed(t *testing.T) {
	eachArm(t, func(t *testing.T, s setup) {
		sim := newSimulation(t, s)
		sim.Run("run", "arm.yaml", "--model", "rules", "--task", "move_red").Want(t, 0)
		sim.wantBlocks(map[string]string{"red": "middle", "blue": "right"})
	})
}

// The fifth step of a swap picks up a block that the arm put down itself.
func TestSwap(t *testing.T) {
	eachArm(t, func(t *testing.T, s setup) {
		sim := newSimulation(t, s)
		sim.Run("run", "arm.yaml", "--model", "rules", "--task", "swap").Want(t, 0)
		sim.wantBlocks(map[string]string{"red": "right", "blue": "left"})
	})
}

func TestAFoldedArmStartsWithoutAJump(t *testing.T) {
	eachArm(t, func(t *testing.T, s setup) {
		// The calibration allows the elbow 96.7 degrees.
		s.Start = map[string]float64{"shoulder_lift": -99, "elbow_flex": 97, "wrist_flex": 45}
		sim := newSimulation(t, s)
		sim.Run("run", "arm.yaml", "--model", "rules").Want(t, 0)
		sim.wantBlocks(map[string]string{"red": "middle", "blue": "right"})
		for _, s := range sim.since(0) {
			if moved := math.Abs(s.Angles["elbow_flex"] - 97); s.Seconds < 0.5 && moved > 1 {
				t.Fatalf("the elbow moved %.1f degrees as its torque came on", moved)
			}
		}
	})
}
