package grbl

import (
	"s1edge/drivers/conf"
	"s1edge/drivers/grbl/grblsim"
)

// emulate builds a machine that fits the robot file, from its `sim:` section.
func emulate(c *config, section conf.Node) *grblsim.Machine {
	section.Only("start", "surface", "acceleration")
	top := max(c.feed, 3000)
	acceleration := section.Get("acceleration").NumberIn(1, 100_000, top/60/0.2)
	world := grblsim.Config{Home: grblsim.Point{-1, -1, -1}, Settings: map[int]float64{21: 1, 22: 1, 25: top, 30: max(c.maxRPM, 1000)}}
	for i := range axisNames {
		world.Settings[110+i], world.Settings[120+i] = top, acceleration
	}
	for _, a := range c.axes {
		world.Home[a.index] = min(max(-1, a.low), a.high)
	}
	start := section.Get("start")
	start.Only(axisNames...)
	for i, name := range axisNames {
		world.Start[i] = start.Get(name).Varied(start.Get(name).NumberIn(-farthest, farthest, world.Home[i]))
	}
	if surface := section.Get("surface"); surface.Exists() {
		world.Surface = new(surface.NumberIn(-farthest, farthest, 0))
	}
	return grblsim.New(world)
}
