package feetechsim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/kinematics"
)

// The blocks are cubes on a table that the arm's base stands on. Nothing collides.
const (
	blockSize kinematics.Millimetres = 25
	tableTop  kinematics.Millimetres = -2.4
	// mouth is how far from the fixed jaw the middle of a block can be, and still be swept up by the other.
	mouth kinematics.Millimetres = 35
)

// A block is an object that can lie anywhere.
type block struct {
	at    kinematics.Point // its middle
	yaw   float64
	moved bool
	// While it is held, where it is from the tool point: along the fingers, and to their side.
	along, aside kinematics.Millimetres
}

func (a *Arm) tool() (tool kinematics.Tool, side kinematics.Point) {
	tool = a.model.Forward(a.model.Angles(a.here()))
	u, v := tool.Along, tool.Across
	return tool, kinematics.Point{X: u.Y*v.Z - u.Z*v.Y, Y: u.Z*v.X - u.X*v.Z, Z: u.X*v.Y - u.Y*v.X}
}

// inMouth returns the nearest block that is between the jaws, or "".
func (a *Arm) inMouth() (nearest string) {
	tool, side := a.tool()
	least := kinematics.Millimetres(math.Inf(1))
	for name, b := range a.blocks {
		from := b.at.Plus(-1, tool.Point)
		across, along, aside := from.Dot(tool.Across), from.Dot(tool.Along), from.Dot(side)
		between := across > blockSize/4 && across < mouth && max(aside, -aside) < blockSize/2 && along > -blockSize && along < blockSize/2+a.model.Tip()/2
		if distance := b.at.Distance(tool.Point); between && distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}

// take notes how the jaws have caught a block.
func (a *Arm) take(b *block) {
	tool, side := a.tool()
	from := b.at.Plus(-1, tool.Point)
	b.moved, b.along, b.aside = true, from.Dot(tool.Along), from.Dot(side)
}

// carry puts the block that is held against the fixed jaw, and square to it.
func (a *Arm) carry() {
	if b := a.blocks[a.held]; b != nil {
		tool, side := a.tool()
		b.at = tool.Plus(blockSize/2, tool.Across).Plus(b.along, tool.Along).Plus(b.aside, side)
		b.yaw = math.Atan2(float64(tool.Across.Y), float64(tool.Across.X)) * 180 / math.Pi
	}
}

// settle lets each block that is not held fall onto what is below it. One whose middle is past an edge falls off it.
func (a *Arm) settle() {
	var below []*block
	for _, name := range slices.SortedFunc(maps.Keys(a.blocks), func(m, n string) int {
		return cmp.Or(cmp.Compare(a.blocks[m].at.Z, a.blocks[n].at.Z), cmp.Compare(m, n))
	}) {
		b := a.blocks[name]
		if name == a.held {
			continue
		}
		b.at.Z = tableTop + blockSize/2
		for _, other := range below {
			off := kinematics.Point{X: b.at.X - other.at.X, Y: b.at.Y - other.at.Y}
			if distance := off.Distance(kinematics.Point{}); distance < blockSize/2 {
				b.at.Z = other.at.Z + blockSize
			} else if distance < blockSize && b.moved && b.at.Z == other.at.Z {
				b.at = b.at.Plus(blockSize/distance-1, off)
			}
		}
		below = append(below, b)
	}
}

// Located implements driver.Table. z is the height of a block's middle.
func (a *Arm) Located() map[string]driver.Object {
	defer a.lock()()
	if a.blocks == nil {
		return nil
	}
	a.carry()
	objects := map[string]driver.Object{}
	for name, b := range a.blocks {
		objects[name] = driver.Object{"x": float64(b.at.X), "y": float64(b.at.Y), "z": float64(b.at.Z), "yaw": b.yaw}
	}
	return objects
}

// Locate implements driver.Table. It does nothing on an arm with no geometry.
func (a *Arm) Locate(objects map[string]driver.Object) {
	defer a.lock()()
	if a.blocks == nil {
		return
	}
	maps.DeleteFunc(a.blocks, func(_ string, b *block) bool { return !b.moved })
	for name, o := range objects {
		if a.blocks[name] == nil && o != nil {
			at := kinematics.Point{X: kinematics.Millimetres(o["x"]), Y: kinematics.Millimetres(o["y"]), Z: kinematics.Millimetres(o["z"])}
			a.blocks[name] = &block{at: at, yaw: o["yaw"]}
		}
	}
	a.settle()
}

func (a *Arm) describeTable() string {
	tool, _ := a.tool()
	parts := []string{fmt.Sprintf("tool at %s", tool.Point)}
	for _, name := range slices.Sorted(maps.Keys(a.blocks)) {
		b := a.blocks[name]
		place := fmt.Sprintf("on the table at x %.0f, y %.0f", b.at.X, b.at.Y)
		for other, under := range a.blocks {
			if under.at.Distance(b.at.Plus(-blockSize, kinematics.Point{Z: 1})) < blockSize/2 && other != a.held {
				place = "on " + other
			}
		}
		if name == a.held {
			place = InGripper
		}
		parts = append(parts, name+" "+place)
	}
	return strings.Join(parts, "; ")
}
