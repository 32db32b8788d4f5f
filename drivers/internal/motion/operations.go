package motion

import (
	"s1edge/drivers/driver"
)

// Operations lists what an arm can do. retreats is nil if it has nowhere to retreat to.
func Operations(poses, retreats []string, hasGripper bool, slowest Speed, note string) []driver.Operation {
	operations := []driver.Operation{{Name: "move", Args: []driver.Arg{{Name: "pose", Kind: driver.KindText, OneOf: poses}}}}
	if retreats != nil {
		operations = append(operations, driver.Operation{Name: "retreat"})
	}
	if hasGripper {
		operations = append(operations, driver.Operation{Name: "grip"}, driver.Operation{Name: "release"})
	}
	timeout := Move{From: Pose{"": 0}, To: Pose{"": 400}, Limits: Limits{Speed: slowest}}.Timeout() // past that of any real move
	for i := range operations {
		o := &operations[i]
		o.Effect, o.Paced, o.Timeout, o.Note = driver.Moves, true, timeout, note
	}
	return operations
}
