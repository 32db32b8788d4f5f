package robot

import (
	"fmt"
	"maps"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
)

// Remember is a person's word on memory: it corrects these values, and
// confirms the rest. A starting pose, as DEVICE.pose, confirms nothing else.
// It must not be called while an action is running.
func (r *Robot) Remember(corrections action.Fields) error {
	rest, confirmPoses, err := r.devices.SplitStartPoses(corrections)
	if err == nil && (len(rest) > 0 || len(corrections) == 0) {
		err = r.correctMemory(rest)
	}
	if err == nil {
		confirmPoses()
	}
	return err
}

func (r *Robot) correctMemory(corrections action.Fields) error {
	for _, field := range corrections {
		slot := action.Field{Name: field.Name, Value: r.file.Memory.Get(field.Name)}
		if slot.Value.IsNull() {
			keys := append(robotfile.FieldNames(r.file.Memory), slices.Sorted(maps.Keys(r.devices.StartPoses()))...)
			return fmt.Errorf("memory has no %q; %s", field.Name, conf.Suggest(field.Name, keys))
		}
		if _, err := robotfile.SameKind(slot, field.Value); err != nil {
			return err
		}
	}
	return r.memory.Store(corrections, "")
}
