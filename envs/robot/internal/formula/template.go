package formula

import (
	"fmt"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
)

// A Template is a value as written in a file, in which ${…} inserts the value
// of an expression. One that is nothing but a ${…} keeps that value's type.
type Template struct {
	written action.Value
	texts   []string // around the inserts: one more than there are inserts
	inserts []*Expr
}

// Literal reads a single value, which keeps the type that it was written with.
func Literal(node conf.Node) action.Value {
	switch {
	case !node.Exists():
		return action.Value{}
	case node.IsNumber():
		return action.Number(node.Number())
	case node.IsFlag():
		return action.Flag(node.Flag())
	default:
		return action.Text(node.Text())
	}
}

// Template compiles the value at node. It is false if that has a mistake, which it notes.
func (s Scope) Template(node conf.Node) (Template, bool) {
	template := Template{written: Literal(node)}
	if node.IsMap() || node.IsList() {
		return template, false
	}
	for rest := node.Text(); ; {
		before, after, found := strings.Cut(rest, "${")
		template.texts = append(template.texts, before)
		if !found {
			return template, true
		}
		end := closingBrace(after)
		if end < 0 {
			node.Errorf("%q opens a ${ that it never closes; add the }, and put the value in quotes", node.Text())
			return template, false
		}
		insert := s.compile(node, after[:end])
		if insert == nil {
			return template, false
		}
		template.inserts = append(template.inserts, insert)
		rest = after[end+1:]
	}
}

// TextTemplate is Template for a value that is wanted as text: 007 stays "007".
func (s Scope) TextTemplate(node conf.Node) (Template, bool) {
	template, ok := s.Template(node)
	template.written = action.Text(node.Text())
	return template, ok
}

// closingBrace finds the } that ends an insert, past any inside quotes or braces.
func closingBrace(text string) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

func (t Template) String() string { return t.written.String() }

// Symbol says what is known of t's value.
func (t Template) Symbol() Symbol {
	if t.isOneInsert() {
		return t.inserts[0].Symbol()
	}
	return SymbolFor(t.written)
}

func (t Template) isOneInsert() bool {
	return len(t.inserts) == 1 && t.texts[0] == "" && t.texts[1] == ""
}

// Eval returns t's value.
func (t Template) Eval(source Source) (action.Value, error) {
	if len(t.inserts) == 0 {
		return t.written, nil
	}
	if t.isOneInsert() {
		return t.inserts[0].Eval(source)
	}
	text := t.texts[0]
	for i, insert := range t.inserts {
		value, err := insert.Eval(source)
		if err != nil {
			return action.Value{}, err
		}
		text += value.String() + t.texts[i+1]
		if err := checkSize(text); err != nil {
			return action.Value{}, fmt.Errorf("%.60q %w; have it build less", t, err)
		}
	}
	return action.Text(text), nil
}
