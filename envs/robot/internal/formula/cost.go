package formula

import (
	"errors"

	"github.com/expr-lang/expr/ast"

	"s1edge/drivers/conf"
)

// Interlocks are worked out at every reading, and conditions for every
// combination of values, so the work in an expression is bounded. A unit of
// cost is about one byte of expression, or one value read.
const (
	longestExpr = 2000
	// mostItems bounds the ranges and lists that one evaluation builds.
	mostItems = 10_000
	// baseCost is that of the smallest expression.
	baseCost = 10
	// fileCost bounds the compiling of all of a file's expressions.
	fileCost = 250_000
)

// Cost estimates the work of one evaluation.
func (e *Expr) Cost() int {
	if e == nil {
		return 0
	}
	return e.cost
}

// Cost estimates the work of one evaluation.
func (t Template) Cost() int {
	cost := baseCost + len(t.String())
	for _, insert := range t.inserts {
		cost += insert.cost
	}
	return cost
}

// spend charges the file for compiling, and is false once it can pay no more.
func (s Scope) spend(node conf.Node, cost int) bool {
	if s.spent.cost += cost; s.spent.cost <= fileCost {
		return true
	}
	if !s.spent.overdrawn.Exists() {
		s.spent.overdrawn = node
	}
	s.spent.overdrawn.Errorf("the file's expressions pass their limit of about 250 KB here; shorten them, and make those that repeat into facts")
	return false
}

// An account is shared by all the scopes of one file.
type account struct {
	cost      int
	overdrawn conf.Node // the first expression past the limit, which takes the blame for all
}

// loopCost is what ranges add to an expression's cost. Its error reads on from
// the expression.
func loopCost(root ast.Node) (cost int, err error) {
	each(root, func(operation *ast.BinaryNode) {
		if operation.Operator == ".." {
			cost = mostItems
		}
	})
	each(root, func(outer *ast.PredicateNode) {
		each(outer.Node, func(*ast.PredicateNode) {
			err = errors.New("has a loop inside a loop; make the inner one a fact, or use `in`")
		})
	})
	return cost, err
}
