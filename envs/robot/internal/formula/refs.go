package formula

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"s1edge/drivers/conf"
)

// Mentions lists the bare names in an expression that has not been compiled.
func Mentions(text string) []string {
	var names []string
	if tree, err := parser.Parse(text); err == nil {
		each(tree.Node, func(name *ast.IdentifierNode) { names = append(names, name.Value) })
	}
	return names
}

// resolve lists what an expression reads, or names the first thing that is not
// in scope. Its error reads on from the expression.
func (s Scope) resolve(root ast.Node) ([]Ref, error) {
	var locals []string
	each(root, func(let *ast.VariableDeclaratorNode) { locals = append(locals, let.Name) })
	named := map[ast.Node]Ref{}
	each(root, func(member *ast.MemberNode) {
		if ref, fixed := s.member(member); fixed {
			named[member.Node] = ref
		}
	})

	var refs []Ref
	var problem error
	each(root, func(name *ast.IdentifierNode) {
		if slices.Contains(locals, name.Value) || problem != nil {
			return
		}
		var read []Ref
		read, problem = s.reads(name.Value, named[name])
		for _, ref := range read {
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	})
	each(root, func(comparison *ast.BinaryNode) {
		if problem == nil && (comparison.Operator == "==" || comparison.Operator == "!=") {
			problem = errors.Join(s.canBe(comparison.Left, comparison.Right), s.canBe(comparison.Right, comparison.Left))
		}
	})
	return refs, problem
}

// reads says what one name stands for. member is set if a fixed member follows it.
func (s Scope) reads(name string, member Ref) ([]Ref, error) {
	if _, isName := s.Names[name]; isName {
		return []Ref{{Name: name}}, nil
	}
	group, isGroup := s.Groups[name]
	if !isGroup {
		return nil, fmt.Errorf("reads %q, which is not known here; %s (text needs quotes)", name, conf.Suggest(name, s.everything()))
	}
	members := slices.Sorted(maps.Keys(group))
	if member.Group == "" { // as in memory[pad], which may read any of them
		all := make([]Ref, len(members))
		for i, key := range members {
			all[i] = Ref{name, key}
		}
		return all, nil
	}
	if group != nil && !slices.Contains(members, member.Name) {
		return nil, fmt.Errorf("reads %q, which %s does not have; %s", member.Name, name, conf.Suggest(member.Name, members))
	}
	return []Ref{member}, nil
}

// member says which group a lookup is in, if any, and whether its key is fixed.
func (s Scope) member(lookup *ast.MemberNode) (ref Ref, fixed bool) {
	name, isName := lookup.Node.(*ast.IdentifierNode)
	if !isName {
		return Ref{}, false
	}
	if _, isGroup := s.Groups[name.Value]; !isGroup {
		return Ref{}, false
	}
	if key, fixed := lookup.Property.(*ast.StringNode); fixed {
		return Ref{name.Value, key.Value}, true
	}
	return Ref{Group: name.Value}, false
}

// canBe catches a comparison with a text that the other side never takes:
// `arm.pose != "hom"` would hold for ever.
func (s Scope) canBe(side, other ast.Node) error {
	var ref Ref
	switch side := side.(type) {
	case *ast.IdentifierNode:
		ref.Name = side.Value
	case *ast.MemberNode:
		ref, _ = s.member(side)
	}
	texts := s.symbol(ref).OneOf
	if text, ok := other.(*ast.StringNode); ok && texts != nil && !slices.Contains(texts, text.Value) {
		return fmt.Errorf("compares %s with %q, which it never is; %s", ref, text.Value, conf.Suggest(text.Value, texts))
	}
	return nil
}

// each visits the nodes of one type.
func each[N ast.Node](root ast.Node, visit func(N)) { ast.Walk(&root, visitor[N](visit)) }

type visitor[N ast.Node] func(N)

func (visit visitor[N]) Visit(node *ast.Node) {
	if wanted, ok := (*node).(N); ok {
		visit(wanted)
	}
}
