package commission

import (
	"slices"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/checkup"
)

func examineMotionOverMQTT(file *robotfile.File) (findings []checkup.Finding) {
	for _, d := range file.Devices {
		if d.OverMQTT() && slices.ContainsFunc(d.Operations, func(o driver.Operation) bool { return o.Effect == driver.Moves }) {
			findings = append(findings, checkup.Warn(d.Name, "it moves, and is reached over a network; if that or the broker fails, only a timer in the device can stop it, so set one"))
		}
	}
	return findings
}
