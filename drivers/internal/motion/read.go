package motion

import (
	"maps"
	"math"
	"slices"
	"strings"

	"s1edge/drivers/conf"
)

// A Layout says what a pose must hold.
type Layout struct {
	// Reach has every joint that a pose sets, with how far it may turn either
	// way. If it is nil the joints are unknown, and any are accepted.
	Reach map[string]Degrees
	// Gripper is the joint, if any, that poses must leave alone.
	Gripper string
}

// ReadPoses reads a `poses` section, and returns the names in the file's order
// too. A pose with a mistake keeps its name, so that its uses are not blamed.
func ReadPoses(section conf.Node, layout Layout) (Poses, []string) {
	poses, names := Poses{}, []string{}
	for _, entry := range section.Entries() {
		if entry.Name == Between {
			entry.Key.Errorf("a pose cannot be called %q, which is what the pose reading says away from every pose; rename it", Between)
		}
		poses[entry.Name] = layout.read(entry)
		names = append(names, entry.Name)
	}
	return poses, names
}

func (l Layout) read(entry conf.Entry) Pose {
	pose := Pose{}
	if !entry.Value.IsMap() {
		entry.Key.Errorf("pose %q gives no angles; write it as {joint: degrees, …}", entry.Name)
		return pose
	}
	joints := slices.Sorted(maps.Keys(l.Reach))
	misspelt := false
	for _, joint := range entry.Value.Entries() {
		reach, known := l.Reach[joint.Name]
		switch {
		case l.Gripper != "" && joint.Name == l.Gripper:
			joint.Key.Errorf("pose %q sets %s, so moving there could drop what it holds; remove it, and use grip and release", entry.Name, joint.Name)
			continue
		case !known && l.Reach != nil:
			joint.Key.Errorf("pose %q sets joint %q, which the arm does not have; %s", entry.Name, joint.Name, conf.Suggest(joint.Name, joints))
			misspelt = true
			continue
		case !joint.Value.Exists():
			joint.Key.Errorf("pose %q gives %s no angle; write it in degrees", entry.Name, joint.Name)
		}
		angle := Degrees(joint.Value.Number())
		if known && angle.Abs() > reach {
			shown := math.Floor(float64(reach)*10) / 10 // rounded inwards, so that the advice is valid
			joint.Value.Errorf("pose %q puts %s at %g degrees, outside its range; use an angle from %g to %g",
				entry.Name, joint.Name, angle, -shown, shown)
		}
		pose[joint.Name] = angle
	}
	missing := slices.DeleteFunc(joints, func(joint string) bool { _, set := pose[joint]; return set })
	if len(missing) > 0 && !misspelt {
		entry.Key.Errorf("pose %q leaves out %s; give every joint an angle", entry.Name, strings.Join(missing, ", "))
	}
	return pose
}

// ReadPoseName reads a reference to one of the poses in names. user says what makes it.
func ReadPoseName(node conf.Node, user string, names []string) string {
	name := node.Text()
	if !slices.Contains(names, name) && !node.IsMap() && !node.IsList() {
		node.Errorf("%s uses pose %q, which the arm does not have; %s", user, name, conf.Suggest(name, names))
	}
	return name
}

// ReadRetreats reads a `retreat_to` list. It is nil only if the list is absent.
func ReadRetreats(list conf.Node, names []string) []string {
	if !list.Exists() {
		return nil
	}
	retreats, items := []string{}, list.Items()
	if list.IsList() && len(items) == 0 {
		list.Errorf("retreat_to is empty; list the poses that are clear of everything, or remove it")
	}
	for _, item := range items {
		retreats = append(retreats, ReadPoseName(item, "retreat_to", names))
	}
	return retreats
}
