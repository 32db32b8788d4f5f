package cli

import (
	"s1edge/drivers/driver"
	"s1edge/envs/robot"
)

// A heldRobot is one that this process alone controls.
type heldRobot struct {
	*robot.Robot
	guard      *robot.Guard
	simulation *robot.Simulation // nil on hardware
}

// takeRobot claims the robot before it reads its memory, which a run that has
// it already may be changing. It opens no device.
func takeRobot(file *robot.File, how robot.GuardOptions, pace driver.Pace) (*heldRobot, error) {
	guard, err := robot.NewGuard(file, how)
	if err != nil {
		return nil, err
	}
	held, where := &heldRobot{guard: guard}, robot.Options{StateDir: how.StateDir, Dial: guard.Dial, WrongDevice: guard.WrongDevice}
	if how.Simulated {
		if held.simulation, err = robot.Simulate(file); err != nil {
			guard.Close()
			return nil, err
		}
		where = held.simulation.Options()
	}
	where.Pace, where.ReadOnly = pace, how.ReadOnly
	held.Robot = robot.New(file, where)
	return held, nil
}

func (h *heldRobot) close() {
	if h.Close(); h.simulation != nil {
		h.simulation.Close()
	}
	h.guard.Close()
}
