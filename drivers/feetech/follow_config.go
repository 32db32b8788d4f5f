package feetech

import (
	"fmt"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/policy"
)

// A followConfig is an arm's `follow` section.
type followConfig struct {
	socket         string
	lasts, silence time.Duration
}

func readFollow(section conf.Node) *followConfig {
	if !section.Exists() {
		return nil
	}
	section.Only("socket", "lasts", "silence")
	f := &followConfig{section.Need("socket", "policy.sock").Path(), section.Get("lasts").Duration(time.Minute), section.Get("silence").Duration(3 * time.Second)}
	if socket := section.Get("socket"); socket.Exists() && f.socket == "" {
		socket.Errorf("the socket has no path; write one such as policy.sock")
	}
	if f.silence < policy.Fresh {
		section.Get("silence").Errorf("a silence of %v is less than the %v for which a goal stands; use that or more", f.silence, policy.Fresh)
	}
	return f
}

func (f *followConfig) operation() driver.Operation {
	const longestTask = 1000
	return driver.Operation{
		Name: "follow", Effect: driver.Moves, Paced: true, Lasts: f.lasts, Attended: true,
		Args: []driver.Arg{{Name: "task", Kind: driver.KindText}},
		Check: func(args driver.Args) error {
			if len(args["task"].Text) > longestTask {
				return fmt.Errorf("its task is over %d bytes; shorten it", longestTask)
			}
			return nil
		},
	}
}

// readScript reads `policy` in the arm's section of `sim:`. It is nil if that is absent.
func (c *config) readScript(sim conf.Node) policy.Script {
	section := sim.Get("policy")
	if !section.Exists() {
		return nil
	} else if c.following == nil {
		section.Errorf("the arm follows no policy; add `follow: {socket: policy.sock}` to it, or remove this")
	}
	var names []string
	for _, joint := range c.joints {
		names = append(names, joint.name)
	}
	script := policy.Script{}
	for _, task := range section.Entries() {
		for _, item := range task.Value.Items() {
			goal := policy.Joints{}
			if item.IsMap() {
				item.Only(names...)
				for _, joint := range item.Entries() {
					goal[joint.Name] = joint.Value.Number()
				}
			} else {
				for joint, angle := range c.poses[motion.ReadPoseName(item, "the policy's stand-in", c.poseNames)] {
					goal[joint] = float64(angle)
				}
			}
			script[task.Name] = append(script[task.Name], goal)
		}
	}
	return script
}
