package robot

import (
	"testing"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
)

func TestAStartingPoseReachesItsDeviceOnce(t *testing.T) {
	withRig(t, "actions: {look: {description: Look., do: [cart.look]}}", func(r rig) {
		r.file.contents.Devices[0].Start = &driver.Start{Poses: []string{"a", "dock"}}
		r.observe()
		if err := r.Remember(action.Fields{text("cart.pose", "dock")}); err != nil {
			r.Fatal(err)
		}
		if pose, err := r.cart.host.StartPose(); pose != "dock" || err != nil {
			r.Errorf("at first: %q, %v", pose, err)
		}
		_, err := r.cart.host.StartPose()
		if r.wantError(err, "`remember cart.pose=a` (the poses are a, dock)"); ending.Of(err, ending.DeviceError).Reason != ending.MemoryUnsure {
			r.Errorf("%v does not end a run as memory_unsure", err)
		}
	})
}
