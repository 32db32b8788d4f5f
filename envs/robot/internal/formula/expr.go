package formula

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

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
	texts   []string // every text that it can be, if they are known
	cost    int
	bound   action.Fields // names that stand for these values
	decoded atomic.Pointer[decodedValue]
}

// A decodedValue saves decoding a reading's objects again for each combination of an action's values.
type decodedValue struct {
	value  action.Value
	native any
}

// native may return the same map twice, which is safe since no expression changes one.
func (e *Expr) native(value action.Value) any {
	if last := e.decoded.Load(); last != nil && last.value == value {
		return last.native
	}
	native := value.Native()
	if _, isMap := native.(map[string]any); isMap {
		e.decoded.Store(&decodedValue{value, native})
	}
	return native
}

// Compile compiles the expression at node. It returns nil if node is absent,
// or if it has a mistake, which it notes.
func (s Scope) Compile(node conf.Node) *Expr {
	text := node.Text()
	if !node.Exists() || node.IsMap() || node.IsList() {
		return nil
	}
	return s.compile(node, text)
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
	if kind := e.kind(); kind == reflect.Slice || kind == reflect.Map {
		node.Errorf("`%s` is a list or a map, not true or false; test it with `in` or len()", e)
		return nil
	}
	return e
}

func (s Scope) compile(node conf.Node, text string) *Expr {
	text = strings.TrimSpace(text)
	if len(text) > longestExpr {
		node.Errorf("this expression is %d bytes long; keep it within %d, and make its parts into facts", len(text), longestExpr)
		return nil
	}
	written := text
	if text = s.spellOutDevices(text); !s.spend(node, baseCost+len(text)) {
		return nil
	}
	tree, err := parser.Parse(text)
	if err != nil {
		node.Errorf("cannot read `%s`: %s; %s", oneLine(text), message(err), syntaxFix(text))
		return nil
	}
	refs, refsErr := s.resolve(tree.Node)
	loops, loopsErr := loopCost(tree.Node)
	if err := cmp.Or(refusedCall(tree.Node), refsErr, loopsErr); err != nil {
		node.Errorf("`%s` %v", oneLine(text), err)
		return nil
	}
	if !s.spend(node, len(refs)) {
		return nil
	}
	program, err := expr.Compile(text, slices.Concat([]expr.Option{
		expr.Env(s.exprTypes(refs)),
		expr.Function(strictLookup, lookUp),
		expr.Patch(strictLookups{s}),
	}, sizeOptions, sortedOptions)...)
	if err != nil {
		node.Errorf("`%s` does not work out: %s; check that numbers meet numbers, text meets text in quotes, and flags meet true or false",
			oneLine(text), message(err))
		return nil
	}
	return &Expr{
		text: oneLine(written), program: program, refs: refs, texts: s.texts(tree.Node),
		cost: baseCost + len(text) + len(refs) + loops,
	}
}

// refused holds the library's functions that an expression may not call, with the reason and the fix.
var refused = map[string]string{
	"now": "a board's clock can jump; use `wait`, `lasts` or `limits.time` for a time, and a reading's `max_age` for its age",
	"get": "it hides a key that is not there; write memory[key]",
}

func refusedCall(root ast.Node) (err error) {
	each(root, func(call *ast.BuiltinNode) {
		if why, found := refused[call.Name]; found {
			err = fmt.Errorf("does not work out: there is no %s(), because %s", call.Name, why)
		}
	})
	return err
}

func syntaxFix(text string) string {
	switch {
	case strings.Contains(text, "${"):
		return "this is an expression already, so leave out the ${ }"
	case strings.Count(text, "(") > strings.Count(text, ")"):
		return "close the bracket, and put the whole expression in quotes if it holds a #, where YAML starts a comment"
	}
	return "write an expression such as arm.temperature < 65, with == to compare and straight quotes around text"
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
	switch e.kind() {
	case reflect.Bool:
		return Symbol{Kind: driver.KindFlag, Typed: true}
	case reflect.Int, reflect.Float64:
		return Symbol{Kind: driver.KindNumber, Typed: true}
	case reflect.String:
		return Symbol{Kind: driver.KindText, Typed: true, OneOf: e.texts}
	default:
		return Symbol{}
	}
}

func (e *Expr) kind() reflect.Kind {
	if e == nil || e.program.Node().Type() == nil {
		return reflect.Invalid
	}
	return e.program.Node().Type().Kind()
}

// Eval returns e's value. It fails if anything that e mentions is unknown,
// even on a branch that is not taken.
func (e *Expr) Eval(source Source) (action.Value, error) {
	variables := make(map[string]any, len(e.refs))
	for _, ref := range e.refs {
		value, err := e.read(source, ref)
		if err != nil {
			return action.Value{}, err
		}
		if ref.Group == "" {
			variables[ref.Name] = e.native(value)
			continue
		}
		group, ok := variables[ref.Group].(map[string]any)
		if !ok {
			group = map[string]any{}
			variables[ref.Group] = group
		}
		group[ref.Name] = e.native(value)
	}
	native, err := (&vm.VM{MemoryBudget: mostItems}).Run(e.program, variables)
	switch {
	case err == nil:
		err = checkSize(native)
	case errors.Is(err, errTooLarge):
		err = errTooLarge // less the excerpt
	case strings.Contains(message(err), "memory budget exceeded"): // the library does not export its error
		err = errTooMuch
	}
	if errors.Is(err, ErrLimit) {
		return action.Value{}, fmt.Errorf("`%s` %w; have it build less", e, err)
	} else if err != nil {
		return action.Value{}, fmt.Errorf("`%s` failed: %s", e, message(err))
	}
	value, err := action.ValueOf(native)
	if err != nil || value.IsNull() {
		return action.Value{}, fmt.Errorf("`%s` has no usable value (%v)", e, native)
	}
	return value, nil
}

// With returns e with values for some of its names.
func (e *Expr) With(values action.Fields) *Expr {
	if e == nil {
		return nil
	}
	return &Expr{text: e.text, program: e.program, refs: e.refs, texts: e.texts, cost: e.cost, bound: values}
}

func (e *Expr) read(source Source, ref Ref) (action.Value, error) {
	if value := e.bound.Get(ref.Name); ref.Group == "" && !value.IsNull() {
		return value, nil
	}
	return source(ref)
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
		value, _ := e.read(source, ref) // it was known a moment ago
		values = append(values, fmt.Sprintf("%s is %s", ref, value))
	}
	if len(values) == 0 {
		return fmt.Errorf("`%s` does not hold", e)
	}
	return fmt.Errorf("`%s` does not hold (%s)", e, strings.Join(values, ", "))
}
