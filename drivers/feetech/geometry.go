package feetech

import (
	"maps"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
)

// furthest bounds a coordinate, in mm, well past any such arm's reach.
const furthest = 5000

// readModel reads the arm's geometry and its limits in space. It is nil if the arm has none.
func (c *config) readModel(section conf.Node) *kinematics.Model {
	named := section.Get("kinematics")
	if !named.Exists() {
		for _, key := range []string{"workspace", "keep_out", "zeros"} {
			if node := section.Get(key); node.Exists() {
				node.Errorf("`%s` needs the arm's geometry; add `kinematics: so101`", key)
			}
		}
		return nil
	}
	model := &kinematics.Model{Arm: kinematics.Arms[named.OneOf(slices.Sorted(maps.Keys(kinematics.Arms))...)], Reach: c.layout().Reach, Zeros: motion.Pose{}}
	if model.Arm == nil {
		model.Arm = kinematics.SO101{} // so that its uses are not blamed too
	}
	if section.Get("joints").Exists() {
		named.Errorf("kinematics needs each joint's zero and range; replace `joints` with `calibration: FILE`, from lerobot-calibrate")
	} else if model.Reach != nil && !slices.Equal(slices.Sorted(maps.Keys(model.Reach)), slices.Sorted(slices.Values(model.Joints()))) {
		named.Errorf("the calibration's joints are not %v and a gripper; use the file that lerobot-calibrate wrote for this arm", model.Joints())
	}
	section.Get("zeros").Only(model.Joints()...)
	for _, joint := range model.Joints() {
		model.Zeros[joint] = motion.Degrees(section.Get("zeros").Get(joint).NumberIn(-20, 20, 0))
	}
	model.Workspace = readBox("workspace", section.Need("workspace", "{x: [0, 340], y: [-300, 300], z: [4, 350]}"))
	const most = 32
	for i, entry := range section.Get("keep_out").Entries() {
		switch {
		case i == most:
			entry.Key.Errorf("there are over %d keep-outs; join some into larger boxes", most)
			return model
		case entry.Value.IsList():
			entry.Key.Errorf("each keep-out needs a name; write `keep_out: {NAME: {x: [MIN, MAX], y: …, z: …}}`")
			return model
		case !entry.Value.Exists():
			entry.Key.Errorf("keep-out %q is empty; write it as {x: [MIN, MAX], y: [MIN, MAX], z: [MIN, MAX]}", entry.Name)
		}
		model.KeepOut = append(model.KeepOut, readBox(entry.Name, entry.Value))
	}
	return model
}

func readBox(name string, node conf.Node) kinematics.Box {
	node.Only("x", "y", "z")
	read := func(axis string) (low, high kinematics.Millimetres) {
		if !node.IsMap() {
			return 0, 0 // noted already
		}
		ends := node.Need(axis, "[MIN, MAX]")
		if items := ends.Items(); len(items) == 2 && items[0].Exists() && items[1].Exists() {
			low, high = kinematics.Millimetres(items[0].NumberIn(-furthest, furthest, -furthest)), kinematics.Millimetres(items[1].NumberIn(-furthest, furthest, furthest))
		}
		if ends.IsList() && low >= high {
			ends.Errorf("%s of %s is no range; write [MIN, MAX] in millimetres, with the lesser first", axis, name)
		}
		return low, high
	}
	box := kinematics.Box{Name: name}
	box.Min.X, box.Max.X = read("x")
	box.Min.Y, box.Max.Y = read("y")
	box.Min.Z, box.Max.Z = read("z")
	return box
}

// geometry is what the runtime is told of the model.
func (c *config) geometry() *driver.Geometry {
	boxOf := func(b kinematics.Box) driver.Box {
		span := func(low, high kinematics.Millimetres) [2]float64 { return [2]float64{float64(low), float64(high)} }
		return driver.Box{Name: b.Name, X: span(b.Min.X, b.Max.X), Y: span(b.Min.Y, b.Max.Y), Z: span(b.Min.Z, b.Max.Z)}
	}
	g := &driver.Geometry{Workspace: boxOf(c.model.Workspace), Joints: c.model.Joints(), Zeros: map[string]float64{}}
	for _, box := range c.model.KeepOut {
		g.KeepOut = append(g.KeepOut, boxOf(box))
	}
	for joint, zero := range c.model.Zeros {
		g.Zeros[joint] = float64(zero)
	}
	g.Tip = func(byJoint map[string]float64) [3]float64 {
		var angles kinematics.Angles
		for _, joint := range g.Joints {
			angles = append(angles, motion.Degrees(byJoint[joint]))
		}
		tool := c.model.Forward(angles)
		tip := tool.Plus(c.model.Tip(), tool.Along)
		return [3]float64{float64(tip.X), float64(tip.Y), float64(tip.Z)}
	}
	return g
}
