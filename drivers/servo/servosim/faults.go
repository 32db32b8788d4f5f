package servosim

import "maps"

// ResetChip is a dip in the PCA9685's power, which ends its pulses.
func (a *Arm) ResetChip() { a.change(a.chip.powerOn) }

// SetBusConnected plugs or pulls the PCA9685's I2C wires. It pulses on without them.
func (a *Arm) SetBusConnected(connected bool) {
	switch {
	case a.config.Chip == nil:
	case connected:
		a.board.Plug(*a.config.Chip, &a.chip)
	default:
		a.board.Plug(*a.config.Chip, nil)
	}
}

// SetServoPower switches the servos' own supply. The pulses go on without it.
func (a *Arm) SetServoPower(on bool) { a.change(func() { a.unpowered = !on }) }

// SetJammed keeps a joint from turning, or frees it.
func (a *Arm) SetJammed(joint string, jammed bool) { a.change(func() { a.jammed[joint] = jammed }) }

// PlaceByHand puts the limp joints at a pose, and opens limp jaws.
func (a *Arm) PlaceByHand(pose string) {
	a.change(func() {
		wanted := Pose{a.config.Gripper.Name: a.config.Gripper.Open}
		maps.Copy(wanted, a.config.Poses[pose])
		for _, s := range a.config.Servos {
			if _, holds := a.aims[s.Name]; !holds {
				a.angles[s.Name] = wanted[s.Name]
			}
		}
	})
}
