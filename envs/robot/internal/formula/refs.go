package formula

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"s1edge/drivers/conf"
)

// Mentions lists the bare names that an expression reads, before it is compiled.
func Mentions(text string) []string {
	if len(text) > longestExpr {
		return nil
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil
	}
	var names []string
	eachFreeName(tree.Node, func(name *ast.IdentifierNode) { names = append(names, name.Value) })
	return names
}

// eachFreeName visits the names that the expression does not declare with let.
func eachFreeName(root ast.Node, visit func(*ast.IdentifierNode)) {
	locals := map[string]bool{}
	each(root, func(let *ast.VariableDeclaratorNode) { locals[let.Name] = true })
	each(root, func(name *ast.IdentifierNode) {
		if !locals[name.Value] {
			visit(name)
		}
	})
}

// resolve lists what an expression reads, or names the first thing that is not
// in scope. Its error reads on from the expression.
func (s Scope) resolve(root ast.Node) ([]Ref, error) {
	named := map[ast.Node]Ref{}
	each(root, func(member *ast.MemberNode) {
		if ref, fixed := s.member(member); fixed {
			named[member.Node] = ref
		}
	})

	var refs []Ref
	var problem error
	seen := map[Ref]bool{}
	wholes := map[string]bool{} // names and groups that have been read in full
	eachFreeName(root, func(name *ast.IdentifierNode) {
		member, fixed := named[name]
		if problem != nil || !fixed && wholes[name.Value] {
			return
		}
		wholes[name.Value] = wholes[name.Value] || !fixed
		var read []Ref
		read, problem = s.reads(name.Value, member)
		for _, ref := range read {
			if !seen[ref] {
				seen[ref], refs = true, append(refs, ref)
			}
		}
	})
	each(root, func(comparison *ast.BinaryNode) { problem = cmp.Or(problem, s.canHold(comparison)) })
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
	if _, found := group[member.Name]; member.Group != "" && (found || group == nil) {
		return []Ref{member}, nil
	}
	members := slices.Sorted(maps.Keys(group))
	switch {
	case group == nil:
		return []Ref{{Name: name}}, nil
	case member.Group != "":
		return nil, fmt.Errorf("reads %q, which %s does not have; %s", member.Name, name, conf.Suggest(member.Name, members))
	case len(members) == 0:
		return nil, fmt.Errorf("reads %s, which is empty; give it some keys", name)
	}
	all := make([]Ref, len(members)) // as in memory[pad], which may read any of them
	for i, key := range members {
		all[i] = Ref{name, key}
	}
	return all, nil
}

// member returns what a lookup names, if it is a fixed key of a group.
func (s Scope) member(lookup *ast.MemberNode) (ref Ref, fixed bool) {
	name, isName := lookup.Node.(*ast.IdentifierNode)
	key, isText := lookup.Property.(*ast.StringNode)
	if !isName || !isText {
		return Ref{}, false
	}
	_, isGroup := s.Groups[name.Value]
	return Ref{name.Value, key.Value}, isGroup
}

// canHold catches a comparison with a text that the other side never takes:
// `arm.pose != "hom"` would hold for ever.
func (s Scope) canHold(comparison *ast.BinaryNode) error {
	if comparison.Operator == "==" || comparison.Operator == "!=" {
		return cmp.Or(s.canBe(comparison.Left, comparison.Right), s.canBe(comparison.Right, comparison.Left))
	}
	if list, isList := comparison.Right.(*ast.ArrayNode); isList && comparison.Operator == "in" {
		for _, item := range list.Nodes {
			if err := s.canBe(comparison.Left, item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Scope) canBe(side, other ast.Node) error {
	ref := s.refOf(side)
	texts := s.symbol(ref).OneOf
	if text, ok := other.(*ast.StringNode); ok && texts != nil && !slices.Contains(texts, text.Value) {
		return fmt.Errorf("compares %s with %q, which it never is; %s", ref, text.Value, conf.Suggest(text.Value, texts))
	}
	return nil
}

// refOf returns what node names, or the zero Ref if it is more than a name.
func (s Scope) refOf(node ast.Node) Ref {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return Ref{Name: node.Value}
	case *ast.MemberNode:
		if ref, fixed := s.member(node); fixed {
			return ref
		}
	}
	return Ref{}
}

// texts lists all that an expression can be, if it is a name whose texts are
// known or a choice between written texts, as in `near ? "slow" : "fast"`.
func (s Scope) texts(root ast.Node) []string {
	if _, isChoice := root.(*ast.ConditionalNode); isChoice {
		return writtenTexts(root)
	}
	return s.symbol(s.refOf(root)).OneOf
}

func writtenTexts(node ast.Node) []string {
	switch node := node.(type) {
	case *ast.StringNode:
		return []string{node.Value}
	case *ast.ConditionalNode:
		if yes, no := writtenTexts(node.Exp1), writtenTexts(node.Exp2); yes != nil && no != nil {
			return append(yes, no...)
		}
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
