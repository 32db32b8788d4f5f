package conf

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

// A Setting is one key, and its value as YAML.
type Setting struct{ Key, Value string }

// Flow writes settings as a map on one line.
func Flow(settings []Setting) string {
	pairs := make([]string, len(settings))
	for i, setting := range settings {
		pairs[i] = setting.String()
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

func (s Setting) String() string {
	if isIdentifier(strings.ReplaceAll(s.Key, "-", "_")) && s.Key[0] != '-' && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(s.Key)) {
		return s.Key + ": " + s.Value
	}
	return "'" + strings.ReplaceAll(s.Key, "'", "''") + "': " + s.Value
}

var errLayout = errors.New("it cannot be changed there without changing something else, as where an anchor shares that place, or the file is not UTF-8")

// Set returns a file's text with some keys set in the map at path, which is
// added if need be. Every other byte stays as it is: the YAML library would keep
// the comments, and lose the layout.
func Set(data []byte, path []string, settings []Setting) ([]byte, error) {
	text, err := string(data), error(nil)
	if _, _, missing := descend(text, path); len(missing) > 0 {
		text, err = setOne(text, path, Flow(settings))
	}
	for _, setting := range settings {
		if err == nil {
			text, err = setOne(text, append(slices.Clip(path), setting.Key), setting.Value)
		}
	}
	return []byte(text), err
}

// descend goes down path for as long as it meets maps that are written out. It
// returns the last key that it found, with its value, and the keys that are left.
func descend(text string, path []string) (key, value *yaml.Node, missing []string) {
	value, _ = parseYAML([]byte(text))
	for ; value != nil && value.Kind == yaml.MappingNode && len(path) > 0; path = path[1:] {
		at := 0
		for at < len(value.Content) && value.Content[at].Value != path[0] {
			at += 2
		}
		if at == len(value.Content) {
			break
		}
		key, value = value.Content[at], value.Content[at+1]
	}
	return key, value, path
}

// setOne tries each way in which the text could take the value, and keeps the
// first after which the file means what it did, but for that value.
func setOne(text string, path []string, value string) (string, error) {
	var wanted, leaf any
	if yaml.Unmarshal([]byte(text), &wanted) != nil || yaml.Unmarshal([]byte(value), &leaf) != nil || !utf8.ValidString(text) {
		return "", errLayout
	}
	wanted = with(wanted, path, leaf)
	for _, edited := range append([]string{text}, edits(text, path, value)...) {
		var got any
		if yaml.Unmarshal([]byte(edited), &got) == nil && reflect.DeepEqual(got, wanted) {
			return edited, nil
		}
	}
	return "", errLayout
}

// with sets a value in decoded YAML. A map with a key such as 1 decodes with keys of any type.
func with(tree any, path []string, leaf any) any {
	if len(path) == 0 {
		return leaf
	}
	if mixed, isMixed := tree.(map[any]any); isMixed {
		for key := range mixed {
			if written, _ := yaml.Marshal(key); strings.TrimSpace(string(written)) == path[0] {
				mixed[key] = with(mixed[key], path[1:], leaf)
				return mixed
			}
		}
		mixed[path[0]] = with(nil, path[1:], leaf)
		return mixed
	}
	named, _ := tree.(map[string]any)
	if named == nil {
		named = map[string]any{}
	}
	named[path[0]] = with(named[path[0]], path[1:], leaf)
	return named
}

var scalarText = regexp.MustCompile(`^("[^"]*"|'[^']*'|[^\s,}#]*)`)

func edits(text string, path []string, value string) (edited []string) {
	key, node, missing := descend(text, path)
	if node == nil {
		return nil
	}
	at := offsetOf(text, node)
	splice := func(from, to int, put string) { edited = append(edited, text[:from]+put+text[to:]) }
	flow := value
	for _, name := range slices.Backward(missing) {
		flow = Flow([]Setting{{name, flow}})
	}
	switch {
	case node.Kind == yaml.AliasNode && len(missing) > 0:
		splice(at, at+1+len(node.Value), "{<<: *"+node.Value+", "+flow[1:])
	case node.Tag == "!!null" && node.Value == "" && len(missing) > 0:
		edited = blockEdits(text, key, key.Column+1, missing, value)
		splice(at, at, " "+flow)
	case node.Kind != yaml.MappingNode:
		splice(at, at+len(scalarText.FindString(text[at:])), flow)
	case len(missing) == 0:
	case node.Style&yaml.FlowStyle == 0:
		edited = blockEdits(text, lastOf(node), node.Content[0].Column-1, missing, value)
	default:
		for end := offsetOf(text, lastOf(node)); end < len(text) && len(edited) < mostEdits; end++ {
			if before := len(strings.TrimRight(text[:end], " \r\n")); text[end] == '}' {
				splice(before, before, ", "+flow[1:len(flow)-1])
				splice(before, before, flow[1:len(flow)-1])
			}
		}
	}
	return edited
}

// mostEdits bounds how far past its last value a map's end is looked for.
const mostEdits = 20

// blockEdits puts new lines after the one that last is on, or after one of the next few.
func blockEdits(text string, last *yaml.Node, indent int, keys []string, value string) (edited []string) {
	lineEnd, added := "\n", ""
	if strings.Contains(text, "\r\n") {
		lineEnd = "\r\n"
	}
	for depth, key := range keys[:len(keys)-1] {
		added += strings.Repeat(" ", indent+2*depth) + strings.TrimSpace(Setting{Key: key}.String()) + lineEnd
	}
	added += strings.Repeat(" ", indent+2*(len(keys)-1)) + Setting{keys[len(keys)-1], value}.String() + lineEnd
	if !strings.HasSuffix(text, "\n") {
		text += lineEnd
	}
	for end := offsetOf(text, last); end < len(text) && len(edited) < mostEdits; end++ {
		if text[end] == '\n' {
			edited = append(edited, text[:end+1]+added+text[end+1:])
		}
	}
	return edited
}

// lastOf returns the last thing that is written within a node.
func lastOf(node *yaml.Node) *yaml.Node {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node
}

// offsetOf finds a node in the text. The library counts columns in characters, and no byte-order mark.
func offsetOf(text string, node *yaml.Node) int {
	at := len(text) - len(strings.TrimPrefix(text, "\uFEFF"))
	for range node.Line - 1 {
		at += strings.IndexByte(text[at:], '\n') + 1
	}
	for range node.Column - 1 {
		_, width := utf8.DecodeRuneInString(text[at:])
		at += width
	}
	return at
}
