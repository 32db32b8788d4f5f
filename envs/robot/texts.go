package robot

import (
	"encoding/json"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
)

// readTexts compiles the long texts. They come last, and stay out of the scope,
// so that no fact, condition or interlock can rest on what the filter may cut.
func (l *loader) readTexts(section conf.Node) {
	const most = 8
	for _, entry := range counted(section, "texts", most) {
		l.texts = append(l.texts, named{l.claimObserved(entry, "a text"), l.scope.Compile(written(entry))})
	}
}

func (v *view) allTexts(texts []named) []env.Text {
	var all []env.Text
	for _, text := range texts {
		value, err := text.expr.Eval(v.value)
		if err != nil {
			value = unknownFact
		}
		all = append(all, env.Text{Name: text.name, Body: asLines(value)})
	}
	return all
}

// asLines gives each item of a list a line, since a text is split at line ends.
func asLines(value action.Value) string {
	encoded, _ := value.MarshalJSON()
	var items []action.Value
	if json.Unmarshal(encoded, &items) != nil {
		return value.String()
	}
	return strings.Join(namesOf(items, action.Value.String), "\n")
}
