package protocol

import (
	"regexp"
	"strings"
)

// A Template is a line with ${name} wherever a value goes.
type Template string

var placeholder = regexp.MustCompile(`\$\{([^{}]*)\}`)

// Names returns the names in the template, in order.
func (t Template) Names() []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(string(t), -1) {
		names = append(names, match[1])
	}
	return names
}

// literals returns the text before each name, and after the last.
func (t Template) literals() []string { return placeholder.Split(string(t), -1) }

// Fill puts a value in place of each name.
func (t Template) Fill(value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(string(t), func(match string) string {
		return value(strings.TrimSuffix(strings.TrimPrefix(match, "${"), "}"))
	})
}

// Scan undoes Fill: it returns the text in each name's place, if the line has this form.
func (t Template) Scan(line string) (map[string]string, bool) {
	literals := t.literals()
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	form, err := regexp.Compile("^" + strings.Join(literals, "(.+?)") + "$")
	if err != nil {
		return nil, false
	}
	match := form.FindStringSubmatch(line)
	if match == nil {
		return nil, false
	}
	texts := map[string]string{}
	for i, name := range t.Names() {
		texts[name] = match[i+1]
	}
	return texts, true
}
