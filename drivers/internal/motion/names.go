package motion

import (
	"slices"

	"s1edge/drivers/conf"
)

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
