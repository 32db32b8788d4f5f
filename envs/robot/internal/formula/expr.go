package formula

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/runtime/action"
)

// An Expr is a compiled expression. A nil *Expr is a condition that was not
// written, and always holds.
type Expr struct {
	text    string
	program *vm.Program
	refs    []Ref
}

// Compile compiles the expression at node. It returns nil if node is absent,
// or if it has a mistake, which it notes.
func (s Scope) Compile(node conf.Node) *Expr {
	if !node.Exists() {
		return nil
	}
	return s.compile(node, node.Text())
}

// Condition is Compile for an expression that must be true or false.
func (s Scope) Condition(node conf.Node) *Expr {
	switch strings.ToLower(node.Text()) {
	case "yes", "on", "true", "no", "off", "false":
		return s.compile(node, fmt.Sprint(node.Flag()))
	}
	e := s.Compile(node)
	if symbol := e.Symbol(); symbol.Typed && symbol.Kind != driver.KindFlag {
		node.Errorf("`%s` is %s, not true or false; compare it with something, using == or <", e, symbol.Kind)
		return nil
	}
	return e
}

func (s Scope) compile(node conf.Node, text string) *Expr {
	text = strings.TrimSpace(text)
	tree, err := parser.Parse(text)
	if err != nil {
		fix := "write an expression such as arm.temperature < 65, with == to compare and quotes around text"
		if strings.Contains(text, "${") {
			fix = "this is an expression already, so leave out the ${ }"
		}
		node.Errorf("cannot read `%s`: %s; %s", oneLine(text), message(err), fix)
		return nil
	}
	refs, err := s.resolve(tree.Node)
	if err != nil {
		node.Errorf("`%s` %v", oneLine(text), err)
		return nil
	}
	program, err := expr.Compile(text,
		expr.Env(s.exprTypes(refs)),
		expr.DisableBuiltin("now"), // ages come from the monotonic clock, and from nowhere else
		expr.Function(strictLookup, lookUp),
		expr.Patch(strictLookups{s}))
	if err != nil {
		node.Errorf("`%s` does not work out: %s; check that numbers meet numbers, text meets text in quotes, and flags meet true or false",
			oneLine(text), message(err))
		return nil
	}
	return &Expr{text: oneLine(text), program: program, refs: refs}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// message drops the excerpt that the library draws under its errors.
func message(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return located.Message
	}
	return err.Error()
}

func (e *Expr) String() string {
	if e == nil {
		return ""
	}
	return e.text
}

// Refs lists what e reads.
func (e *Expr) Refs() []Ref {
	if e == nil {
		return nil
	}
	return e.refs
}

// Symbol says what is known of e's value.
func (e *Expr) Symbol() Symbol {
	if e == nil || e.program.Node().Type() == nil {
		return Symbol{}
	}
	switch e.program.Node().Type().Kind() {
	case reflect.Bool:
		return Symbol{Kind: driver.KindFlag, Typed: true}
	case reflect.Int, reflect.Float64:
		return Symbol{Kind: driver.KindNumber, Typed: true}
	case reflect.String:
		return Symbol{Kind: driver.KindText, Typed: true}
	default:
		return Symbol{}
	}
}

// Eval returns e's value. It fails if anything that e mentions is unknown,
// even on a branch that is not taken.
func (e *Expr) Eval(source Source) (action.Value, error) {
	variables := make(map[string]any, len(e.refs))
	for _, ref := range e.refs {
		value, err := source(ref)
		if err != nil {
			return action.Value{}, err
		}
		if ref.Group == "" {
			variables[ref.Name] = value.Native()
			continue
		}
		group, ok := variables[ref.Group].(map[string]any)
		if !ok {
			group = map[string]any{}
			variables[ref.Group] = group
		}
		group[ref.Name] = value.Native()
	}
	native, err := expr.Run(e.program, variables)
	if err != nil {
		return action.Value{}, fmt.Errorf("`%s` failed: %s", e, message(err))
	}
	value, err := action.ValueOf(native)
	if err != nil || value.IsNull() {
		return action.Value{}, fmt.Errorf("`%s` has no usable value (%v)", e, native)
	}
	return value, nil
}

// Holds evaluates a condition.
func (e *Expr) Holds(source Source) (bool, error) {
	if e == nil {
		return true, nil
	}
	value, err := e.Eval(source)
	if err == nil && value != action.Flag(true) && value != action.Flag(false) {
		err = fmt.Errorf("`%s` is %s, not true or false", e, value)
	}
	return value == action.Flag(true), err
}

// Require returns nil if a condition holds, and otherwise why not, with the
// values that it read.
func (e *Expr) Require(source Source) error {
	const mostShown = 6
	holds, err := e.Holds(source)
	if holds || err != nil {
		return err
	}
	var values []string
	for _, ref := range e.refs[:min(len(e.refs), mostShown)] {
		value, _ := source(ref) // it was known a moment ago
		values = append(values, fmt.Sprintf("%s is %s", ref, value))
	}
	if len(values) == 0 {
		return fmt.Errorf("`%s` does not hold", e)
	}
	return fmt.Errorf("`%s` does not hold (%s)", e, strings.Join(values, ", "))
}

// The library gives nil for a key that is not there, and `memory[pad] != "nothing"`
// would then be true of a pad that does not exist. So such lookups go through
// a function that fails.
const strictLookup = "$lookup"

type strictLookups struct{ scope Scope }

func (p strictLookups) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	if ref, fixed := p.scope.member(member); ref.Group != "" && !fixed {
		ast.Patch(node, &ast.CallNode{
			Callee:    &ast.IdentifierNode{Value: strictLookup},
			Arguments: []ast.Node{member.Node, &ast.StringNode{Value: ref.Group}, member.Property},
		})
	}
}

func lookUp(args ...any) (any, error) {
	group, _ := args[0].(map[string]any)
	value, found := group[fmt.Sprint(args[2])]
	if !found {
		return nil, fmt.Errorf("%s has no %q", args[1], fmt.Sprint(args[2]))
	}
	return value, nil
}
