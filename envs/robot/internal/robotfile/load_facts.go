package robotfile

import (
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/loop"
)

// MemoryGroup is how expressions reach memory.
const MemoryGroup = "memory"

// UnknownFact is what the model is told of a fact that cannot be worked out.
var UnknownFact = action.Text("(unknown)")

func (l *loader) readMemory(section conf.Node) {
	symbols, before := map[string]formula.Symbol{}, l.doc.Mistakes()
	for _, entry := range section.Entries() {
		if !entry.Value.Exists() {
			entry.Key.Errorf("memory %q has no value; give it the one that it has at first, such as nothing, 0 or false", entry.Name)
		}
		value := formula.Literal(entry.Value)
		l.Memory = append(l.Memory, action.Field{Name: entry.Name, Value: value})
		symbols[entry.Name] = formula.SymbolFor(value)
	}
	if l.doc.Mistakes() > before {
		symbols = nil // so that its uses are not blamed too
	}
	l.scope.Groups[MemoryGroup] = symbols
}

// readFacts compiles each fact after the facts that it reads.
func (l *loader) readFacts(section conf.Node) {
	entries := section.Entries()
	l.Facts = make([]Named, len(entries))
	waiting := map[string]int{}
	for i, entry := range entries {
		l.Facts[i].Name = l.claimObserved(entry, "a fact")
		l.scope.Names[entry.Name], waiting[entry.Name] = formula.Symbol{}, i
	}
	var compile func(name string, readers []string)
	compile = func(name string, readers []string) {
		i, isWaiting := waiting[name]
		if !isWaiting {
			return
		}
		if first := slices.Index(readers, name); first >= 0 {
			entries[i].Key.Errorf("fact %q depends on itself (%s → %[1]s); work it out from readings or memory", name, strings.Join(readers[first:], " → "))
			delete(waiting, name)
			return
		}
		node := written(entries[i])
		for _, mentioned := range formula.Mentions(node.Text()) {
			compile(mentioned, append(readers, name))
		}
		delete(waiting, name)
		l.Facts[i].Expr = l.scope.Compile(node)
		l.scope.Names[name] = l.Facts[i].Expr.Symbol()
	}
	const most = 500
	if len(entries) > most {
		section.Errorf("there are %d facts; keep to %d, since the model reads them all at every step", len(entries), most)
		return
	}
	for _, entry := range entries {
		compile(entry.Name, nil)
	}
}

// readTexts compiles the long texts. They come last, and stay out of the scope,
// so that no fact, condition or interlock can rest on what the filter may cut.
func (l *loader) readTexts(section conf.Node) {
	const most = 8
	for _, entry := range counted(section, "texts", most) {
		l.Texts = append(l.Texts, Named{l.claimObserved(entry, "a text"), l.scope.Compile(written(entry))})
	}
}

// claimObserved reads a name that the model will see in the observation.
func (l *loader) claimObserved(entry conf.Entry, what string) string {
	switch entry.Name {
	case loop.StatusFact:
		entry.Key.Errorf("%q is how s1edge tells the model that the task is not done; choose another name", entry.Name)
	case action.ReadOutput:
		entry.Key.Errorf("%q is how the filter shows the model what it has asked for; choose another name", entry.Name)
	}
	return l.claimName(entry.Key, what)
}

func (l *loader) readInterlocks(section conf.Node) {
	for _, entry := range section.Entries() {
		l.Interlocks = append(l.Interlocks, Named{entry.Name, l.scope.Condition(written(entry))})
	}
}

// written returns an entry's value, and notes a mistake if it was left empty.
// An empty condition would otherwise be no condition, and always hold.
func written(entry conf.Entry) conf.Node {
	if !entry.Value.Exists() {
		entry.Key.Errorf("%q is empty; give it a value, or remove it", entry.Name)
	}
	return entry.Value
}

// valueOf is Get for a key that may be left out, but not left empty.
func valueOf(section conf.Node, key string) conf.Node {
	for _, entry := range section.Entries() {
		if entry.Name == key {
			return written(entry)
		}
	}
	return section.Get(key)
}

// condition compiles one key of a section, if it is there.
func condition(scope formula.Scope, section conf.Node, key string) *formula.Expr {
	return scope.Condition(valueOf(section, key))
}
