package formula

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"
)

// The library gives nil for a key that is not there, and `memory[pad] != "nothing"`
// would then be true of a pad that does not exist. So every lookup that was not
// checked at load goes through a function that fails.
const strictLookup = "$lookup"

type strictLookups struct{ scope Scope }

func (p strictLookups) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok || member.Method {
		return
	}
	if _, fixed := p.scope.member(member); fixed {
		return
	}
	owner := "the map"
	if name, isName := member.Node.(*ast.IdentifierNode); isName {
		owner = name.Value
	}
	ast.Patch(node, &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: strictLookup},
		Arguments: []ast.Node{member.Node, &ast.StringNode{Value: owner}, member.Property},
	})
}

// lookUp takes a map or a list, its name, and a key.
func lookUp(args ...any) (any, error) {
	from, owner, key := args[0], args[1], args[2]
	if members, isMap := from.(map[string]any); isMap {
		key = fmt.Sprint(key) // memory[slot], where the slots are 1, 2 and 3
		if member, has := members[fmt.Sprint(key)]; has && member == nil {
			return nil, fmt.Errorf("%q is unknown: a coordinate of it is missing, or is no finite number", key)
		}
	}
	value := runtime.Fetch(from, key)
	if value == nil {
		return nil, fmt.Errorf("%s has no %q", owner, fmt.Sprint(key))
	}
	return value, nil
}

// The library lists a map in any order, which would shuffle the model's choices and pass for a change of the facts.
var sortedOptions = []expr.Option{
	sortedBuiltin("keys", func(key, _ any) any { return key }),
	sortedBuiltin("values", func(_, value any) any { return value }),
	sortedBuiltin("toPairs", func(key, value any) any { return []any{key, value} }),
	expr.Patch(sortedLists{}),
}

type sortedLists struct{}

// Visit leaves what is known to be no map to the library, which refuses it at load.
func (sortedLists) Visit(node *ast.Node) {
	call, ok := (*node).(*ast.BuiltinNode)
	if !ok || !slices.Contains([]string{"keys", "values", "toPairs"}, call.Name) || len(call.Arguments) != 1 {
		return
	}
	if given := call.Arguments[0].Type(); given == nil || given.Kind() == reflect.Map || given.Kind() == reflect.Interface {
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "$" + call.Name}, Arguments: call.Arguments})
	}
}

func sortedBuiltin(name string, item func(key, value any) any) expr.Option {
	return expr.Function("$"+name, func(args ...any) (any, error) {
		members := reflect.ValueOf(args[0])
		if members.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s() needs a map", name)
		}
		keys, items := members.MapKeys(), []any{}
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			items = append(items, item(key.Interface(), members.MapIndex(key).Interface()))
		}
		return items, nil
	}, new(func(any) []any))
}
