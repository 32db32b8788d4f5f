package grblsim

import "time"

// Silence makes the machine say nothing, or speak again. It still obeys.
func (m *Machine) Silence(silent bool) {
	defer m.lock()()
	m.silent = silent
}

// Noise sends bytes to the host as they are.
func (m *Machine) Noise(data []byte) {
	defer m.change()()
	m.output = append(m.output, data...)
}

// Reboot restarts the controller, as a brown-out does. It counts from zero
// again, and is deaf for as long as the start takes.
func (m *Machine) Reboot(takes time.Duration) {
	defer m.change()()
	m.powerUp(takes)
}

// HitLimit closes a limit switch, which counts only with hard limits on ($21).
func (m *Machine) HitLimit() {
	defer m.change()()
	if m.settings[hardLimits] != 0 && m.state != alarm && m.state != homing {
		m.cutSteps()
		m.raiseCritical(1, idleLock)
	}
}

// BreakHomeSwitch makes homing fail from now on.
func (m *Machine) BreakHomeSwitch() {
	defer m.lock()()
	m.switchDead = true
}

// PressHold presses the machine's own feed hold button.
func (m *Machine) PressHold() {
	defer m.change()()
	m.realtime(feedHold)
}

// TouchProbe closes the probe input from now on.
func (m *Machine) TouchProbe() {
	defer m.lock()()
	m.probed = true
}
