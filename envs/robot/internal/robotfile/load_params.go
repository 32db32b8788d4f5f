package robotfile

import (
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
)

// readParams reads an action's parameters, and returns the scope that has them.
func (l *loader) readParams(a *CompiledAction, section conf.Node) formula.Scope {
	scope := l.scope.Inner()
	entries := section.Entries()
	if len(entries) > action.MaxQuestions {
		section.Errorf("action %q has %d parameters, and a request holds %d questions; use fewer", a.Name, len(entries), action.MaxQuestions)
		return scope
	}
	for _, entry := range entries {
		if l.claimName(entry.Key, "a parameter"); strings.Contains(entry.Name, "__") {
			entry.Key.Errorf("%q cannot name a parameter; use single underscores", entry.Name)
		}
		param, from := l.readParam(entry)
		a.Params, a.bounds = append(a.Params, param), append(a.bounds, bounds{from: from})
		scope.Names[param.Name] = paramSymbol(param)
	}
	for i, entry := range entries {
		if entry.Value.IsMap() {
			a.bounds[i].when = condition(scope, entry.Value, "when")
			a.Params[i].When = a.bounds[i].when.String()
		}
	}
	return scope
}

func paramSymbol(param action.Param) formula.Symbol {
	values := make([]action.Value, len(param.Options))
	for i, option := range param.Options {
		values[i] = option.Value
	}
	symbol := formula.SymbolFor(values...)
	if symbol.Typed && symbol.Kind == driver.KindText {
		symbol.OneOf = namesOf(values, action.Value.String)
	}
	return symbol
}

func (l *loader) readParam(entry conf.Entry) (param action.Param, from *formula.Expr) {
	section := entry.Value
	param.Name = entry.Name
	var kinds []action.Kind
	if section.IsMap() {
		section.Only("instructions", "choices", "from", "flag", "levels", "when", "optional", "default")
		for _, kind := range []action.Kind{action.KindChoices, action.KindFrom, action.KindFlag, action.KindLevels} {
			if node := section.Get(string(kind)); node.Exists() && (kind != action.KindFlag || node.Flag()) {
				kinds = append(kinds, kind)
			}
		}
	}
	if len(kinds) != 1 {
		entry.Key.Errorf("parameter %q needs exactly one of choices, from, flag and levels; "+
			"the model picks from a list and cannot write free text, so write `choices: [a, b]`", param.Name)
		return param, nil
	}
	param.Kind, param.Instructions = kinds[0], settings.Prose(section.Get("instructions"))
	switch node := section.Get(string(param.Kind)); param.Kind {
	case action.KindFlag:
		param.Options = []action.Option{{Value: action.Flag(false)}, {Value: action.Flag(true)}}
	case action.KindFrom:
		from = l.scope.Compile(node)
		if param.From = from.String(); from.Symbol().Typed {
			node.Errorf("`%s` is %s; `from` needs a list, or a map of values to their meanings", from, from.Symbol().Kind)
		}
	case action.KindLevels:
		param.Options = readOptions(node, 2, action.MaxLevels, "use fewer")
	default:
		param.Options = readOptions(node, 1, l.Limits.Options, "use fewer, or raise model.max_options if your model takes more")
	}
	readDefault(&param, section)
	return param, from
}

// readOptions reads a list of values, or a map of values to their meanings.
func readOptions(node conf.Node, fewest, most int, fix string) []action.Option {
	var entries []conf.Entry
	if node.IsMap() {
		entries = node.Entries()
	} else {
		for _, item := range node.Items() {
			entries = append(entries, conf.Entry{Key: item})
		}
	}
	if len(entries) > most {
		node.Errorf("there are %d values here, and a question holds %d; %s", len(entries), most, fix)
		return nil
	}
	if len(entries) < fewest && (node.IsMap() || node.IsList()) {
		node.Errorf("there are %d values here; give at least %d", len(entries), fewest)
	}
	var options []action.Option
	for _, entry := range entries {
		option := action.Option{Value: formula.Literal(entry.Key), Meaning: settings.Prose(entry.Value)}
		if option.Value.IsNull() || option.Value.String() == "" {
			entry.Key.Errorf("a value here is empty; give it a name, in quotes if that is null or ~")
		} else if _, twice := optionNamed(options, option.Value); twice {
			entry.Key.Errorf("%q is listed twice; keep one", option.Value)
		}
		options = append(options, option)
	}
	return options
}

// optionNamed finds the option that is written like value: "20" finds 20.
func optionNamed(options []action.Option, value action.Value) (action.Value, bool) {
	at := slices.IndexFunc(options, func(option action.Option) bool { return option.Value.String() == value.String() })
	if at < 0 {
		return value, false
	}
	return options[at].Value, true
}

func readDefault(param *action.Param, section conf.Node) {
	param.Optional = section.Get("optional").Flag()
	node := section.Get("default")
	switch {
	case !param.Optional && node.Exists():
		node.Errorf("parameter %q has a default but is not optional; add `optional: true`", param.Name)
	case !param.Optional:
	case param.Kind == action.KindFlag:
		param.Default = action.Flag(node.Flag())
	case !node.Exists():
		section.Errorf("optional parameter %q has no default; add `default:` with the value to use when none is called for", param.Name)
	default:
		param.Default = readValueOf(*param, node)
	}
}

// readValueOf reads a value that a parameter must be able to take.
func readValueOf(param action.Param, node conf.Node) action.Value {
	if param.Kind == action.KindFlag {
		return action.Flag(node.Flag())
	}
	value, found := optionNamed(param.Options, formula.Literal(node))
	if !found && len(param.Options) > 0 {
		names := namesOf(param.Options, func(option action.Option) string { return option.Value.String() })
		node.Errorf("%s cannot be %q; %s", param.Name, value, conf.Suggest(value.String(), names))
	}
	return value
}
