package settings

import "s1edge/drivers/conf"

// readHomeAssistant takes a flag, or a map with the tasks that get a button.
func (s *Settings) readHomeAssistant(section, tasks conf.Node) {
	if !section.IsMap() {
		s.HomeAssistant = section.Flag()
		return
	}
	section.Only("buttons")
	s.HomeAssistant = true
	for _, item := range section.Get("buttons").Items() {
		name := item.Text()
		if !tasks.Get(name).Exists() {
			item.Errorf("there is no task %.60q for a button to start; name one from `tasks:`", name)
		}
		for _, param := range tasks.Get(name).Get("params").Entries() {
			if !param.Value.Get("default").Exists() {
				item.Errorf("a button cannot choose %q for the task %q; give that parameter a `default:`", param.Name, name)
			}
		}
		s.HomeAssistantButtons = append(s.HomeAssistantButtons, name)
	}
}
