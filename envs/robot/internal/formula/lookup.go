package formula

import (
	"fmt"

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
	if _, isMap := from.(map[string]any); isMap {
		key = fmt.Sprint(key) // memory[slot], where the slots are 1, 2 and 3
	}
	value := runtime.Fetch(from, key)
	if value == nil {
		return nil, fmt.Errorf("%s has no %q", owner, fmt.Sprint(key))
	}
	return value, nil
}
