package feetech

import (
	"encoding/json"
	"math"
	"math/cmplx"
	"os"
	"path/filepath"
	"testing"

	"s1edge/drivers/internal/motion"
)

func TestTheToolIsWhereMuJoCoPutsIt(t *testing.T) {
	folder := os.Getenv("S1EDGE_REFERENCE_DATA")
	if folder == "" {
		t.Skip("S1EDGE_REFERENCE_DATA is not set, so there are no reference poses")
	}
	var reference struct {
		Cases []struct {
			Joints   [5]motion.Degrees `json:"joints_deg"`
			Position [3]float64        `json:"position_mm"`
		}
	}
	file, err := os.ReadFile(filepath.Join(folder, "so101", "forward-kinematics.json"))
	if err != nil || json.Unmarshal(file, &reference) != nil || len(reference.Cases) == 0 {
		t.Fatalf("cannot read the reference poses: %v", err)
	}
	const panAxis = 38.835
	for _, c := range reference.Cases {
		j := c.Joints
		got := so101Tool(motion.Pose{"shoulder_pan": j[0], "shoulder_lift": j[1], "elbow_flex": j[2], "wrist_flex": j[3], "wrist_roll": j[4]})
		if off := math.Hypot(cmplx.Abs(got.plan+panAxis-complex(c.Position[0], c.Position[1])), got.height-c.Position[2]); off > 0.5 {
			t.Errorf("at %v the tool is %.2f mm off", j, off)
		}
	}
}
