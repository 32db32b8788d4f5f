// Package emulation is what the emulators share: objects for arms to move, values for
// sensors to measure, a log of requests, and the device's end of a serial line.
package emulation

import (
	"maps"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
)

// Where an object can be, other than at a pose.
const (
	InGripper = "in the gripper"
	Dropped   = "dropped"
)

const (
	// ObjectWidth is the share of the jaws' travel that an object takes up.
	ObjectWidth = 0.25
	// Reach is how near to a pose every joint must be for the jaws to be there, in degrees.
	Reach = 4
)

// ReadStart returns the pose at which the file starts an arm: the first, unless it says otherwise.
func ReadStart(start conf.Node, poses, retreats []string) (pose string) {
	if start.Exists() {
		pose = motion.ReadPoseName(start, "start", poses)
	} else if len(poses) > 0 {
		pose = poses[0]
	}
	return start.AnyOf(pose, retreats)
}

// ReadObjects returns the pose at which the file puts each object.
func ReadObjects(section conf.Node, poses []string) map[string]string {
	places, occupants := map[string]string{}, map[string]string{}
	for _, object := range section.Entries() {
		if object.Value.IsMap() {
			object.Key.Errorf("%s is given coordinates, which needs `kinematics` on the arm and coordinates for every object; or name a pose", object.Name)
			continue
		}
		pose := motion.ReadPoseName(object.Value, object.Name, poses)
		if other, taken := occupants[pose]; taken {
			object.Value.Errorf("%s and %s both lie at %q; give each object a pose of its own", other, object.Name, pose)
		}
		occupants[pose], places[object.Name] = object.Name, pose
	}
	return places
}

// ReadLocations returns where the file puts each object, by its coordinates.
func ReadLocations(section conf.Node) map[string]driver.Object {
	objects := map[string]driver.Object{}
	for _, entry := range section.Entries() {
		at := entry.Value
		at.Only("x", "y", "z", "yaw")
		objects[entry.Name] = driver.Object{"x": at.Need("x", "200").Number(), "y": at.Need("y", "0").Number(), "z": at.Get("z").Number(), "yaw": at.Get("yaw").Number()}
	}
	return objects
}

// LyingAt returns the object at a pose, given each one's place, or "".
func LyingAt(pose string, places map[string]string) string {
	for object, place := range places {
		if place == pose {
			return object
		}
	}
	return ""
}

// Describe says where an arm is, and each object, given its place.
func Describe(pose string, places map[string]string) string {
	parts := []string{"arm between poses"}
	if pose != motion.Between {
		parts[0] = "arm at " + pose
	}
	for _, object := range slices.Sorted(maps.Keys(places)) {
		place := places[object]
		if place != InGripper && place != Dropped {
			place = "at " + place
		}
		parts = append(parts, object+" "+place)
	}
	return strings.Join(parts, ", ")
}
