package outside

import (
	"slices"
	"strconv"
	"time"

	"s1edge/drivers/conf"
	"s1edge/envs/internal/actions"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
)

// A File is an actions file. For a process it declares the actions; for an MCP
// server it adjusts those that the server has.
type File struct {
	Space

	doc     *conf.Document
	actions conf.Node
}

// Load reads an actions file, or takes the defaults if path is empty. name
// stands if the file gives none.
func Load(path, name string, read conf.ReadFunc) (*File, error) {
	if path == "" {
		read = func(string) ([]byte, error) { return []byte("{}"), nil }
	}
	doc := conf.Load(path, read)
	root := doc.Root()
	// version and two_request are the System One Harness's own, and change nothing here.
	root.Only(append([]string{"actions", "escalate", "stop", "timeout", "version", "two_request"}, settings.Keys...)...)
	f := &File{doc: doc, actions: root.Get("actions"), Space: Space{
		Settings:   settings.Read(root, name),
		NoEscalate: root.Get("escalate").Exists() && !root.Get("escalate").Flag(),
		Stops:      root.Get("stop").Flag(),
		Timeout:    root.Get("timeout").Duration(30 * time.Second),
	}}
	for _, entry := range f.actions.Entries() {
		entry.Value.Only("description", "risk", "params", "motion", "disabled", "gate", "repeats")
	}
	return f, doc.Err()
}

// Declare takes the actions from the file.
func (f *File) Declare() error {
	if len(f.actions.Entries()) == 0 {
		f.actions.Errorf("the file has no actions; list them under `actions:`, each with a description")
	}
	f.Types = map[string]func(action.Value) (action.Value, bool){}
	for _, entry := range f.actions.Entries() {
		if err := CheckName(entry.Name); err != nil {
			entry.Key.Errorf("%v; give this action another name", err)
		}
		a := action.Action{Name: entry.Name, Risk: action.Write, Why: "the file gives no risk"}
		entry.Value.Need("description", "what it does, for the model to read")
		if risk := entry.Value.Get("risk").OneOf("read", "write", "destructive"); risk != "" {
			a.Risk, a.Why = action.Risk(risk), "the file says so"
		}
		for _, param := range entry.Value.Get("params").Entries() {
			a.Params = append(a.Params, readParam(param))
			f.Types[a.Name+" "+param.Name] = asText
		}
		f.Actions = append(f.Actions, f.adjust(a, entry.Value))
	}
	return f.doc.Err()
}

// asText is how the System One Harness sends a candidate back, whatever it was.
func asText(value action.Value) (action.Value, bool) { return action.Text(value.String()), true }

// Adjust puts the file over actions that have come from elsewhere. It can raise
// a tier, and never lower one.
func (f *File) Adjust() error {
	var names []string
	for _, a := range f.Actions {
		names = append(names, a.Name)
	}
	for _, entry := range f.actions.Entries() {
		at := slices.Index(names, entry.Name)
		if params := entry.Value.Get("params"); params.Exists() {
			params.Errorf("a tool's parameters come from its server; remove `params`")
		}
		if at >= 0 {
			f.Actions[at] = f.adjust(f.Actions[at], entry.Value)
		} else if !slices.ContainsFunc(f.Unsupported, func(u Unsupported) bool { return u.Name == entry.Name }) {
			entry.Key.Errorf("the server has no action %q; %s", entry.Name, conf.Suggest(entry.Name, names))
		}
	}
	return f.doc.Err()
}

func (f *File) adjust(a action.Action, section conf.Node) action.Action {
	if description := settings.Prose(section.Get("description")); description != "" {
		a.Description = description
	}
	a.Disabled, a.Repeats = section.Get("disabled").Flag(), section.Get("repeats").IntIn(1, 1e9, 0)
	if section.Get("motion").Flag() {
		a.Risk, a.Why, f.Motion = action.Destructive, "the file marks it as motion", append(f.Motion, a.Name)
	}
	actions.Raise(&a, strconv.Quote(a.Name), section, f.Gate)
	return a
}

// readParam reads choices and levels as text, which is how the System One Harness sends them.
func readParam(entry conf.Entry) action.Param {
	section := entry.Value
	section.Only("instructions", "choices", "from", "flag", "levels", "optional", "default")
	if err := CheckName("p" + entry.Name); err != nil {
		entry.Key.Errorf("%q cannot name a parameter; use single underscores, and none at the end", entry.Name)
	}
	param := action.Param{Name: entry.Name, Instructions: settings.Prose(section.Get("instructions")), Optional: section.Get("optional").Flag()}
	choices, levels := section.Get("choices"), section.Get("levels")
	kinds := []bool{choices.Exists(), section.Get("from").Exists(), section.Get("flag").Flag(), levels.Exists()}
	if first := slices.Index(kinds, true); slices.Contains(kinds[first+1:], true) {
		entry.Key.Errorf("parameter %q is of more than one kind; keep one of choices, from, flag and levels", param.Name)
	}
	switch {
	case choices.Exists():
		param.Kind, param.Options = action.KindChoices, readOptions(choices, 1, 255)
	case section.Get("from").Exists():
		param.Kind, param.From = action.KindFrom, section.Get("from").Text()
	case section.Get("flag").Flag():
		param.Kind, param.Options = action.KindFlag, FlagOptions()
	case levels.Exists():
		param.Kind, param.Options = action.KindLevels, readOptions(levels, 2, action.MaxLevels)
	default:
		entry.Key.Errorf("parameter %q would need free text, and the model only picks; give it choices, from, flag or levels", param.Name)
	}
	switch fallback := section.Get("default"); {
	case !param.Optional || !fallback.Exists():
	case param.Kind == action.KindFlag || fallback.IsFlag():
		param.Default = action.Flag(fallback.Flag())
	case fallback.IsNumber():
		param.Default = action.Number(fallback.Number())
	default:
		param.Default = action.Text(fallback.Text())
	}
	return param
}

// FlagOptions are the options of a flag.
func FlagOptions() []action.Option {
	return []action.Option{{Value: action.Flag(false)}, {Value: action.Flag(true)}}
}

func readOptions(node conf.Node, fewest, most int) (options []action.Option) {
	add := func(at conf.Node, meaning string) {
		value := action.Text(at.Text())
		if at.Text() == "" || slices.ContainsFunc(options, func(o action.Option) bool { return o.Value == value }) {
			at.Errorf("a value here is empty, or is listed twice; give each its own name")
		}
		options = append(options, action.Option{Value: value, Meaning: meaning})
	}
	if node.IsMap() {
		for _, entry := range node.Entries() {
			add(entry.Key, settings.Prose(entry.Value))
		}
	} else {
		for _, item := range node.Items() {
			add(item, "")
		}
	}
	if len(options) < fewest || len(options) > most {
		node.Errorf("there are %d values here; give from %d to %d", len(options), fewest, most)
	}
	return options
}
