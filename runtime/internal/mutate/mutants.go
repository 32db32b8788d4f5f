package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strings"
)

// A mutant is a file with one change.
type mutant struct {
	path, what string
	source     []byte
}

var swaps = map[token.Token][]string{
	token.LSS: {"<=", ">="}, token.LEQ: {"<", ">"}, token.GTR: {">=", "<="}, token.GEQ: {">", "<"},
	token.EQL: {"!="}, token.NEQ: {"=="}, token.LAND: {"||"}, token.LOR: {"&&"}, token.ADD: {"-"}, token.SUB: {"+"},
}

var opposites = map[string]string{"true": "false", "false": "true", "min": "max", "max": "min"}

// unobservable frees a timer early, or hints to the scheduler.
var unobservable = []string{"defer cancel()", "defer ticker.Stop()", "runtime.Gosched()"}

func mutantsOf(path string) ([]mutant, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, 0)
	if err != nil {
		return nil, err
	}
	offset := func(at token.Pos) int { return files.Position(at).Offset }
	text := func(node ast.Node) string { return string(source[offset(node.Pos()):offset(node.End())]) }
	var mutants []mutant
	replace := func(from token.Pos, old, with string) {
		firstLine := func(code string) string { return strings.SplitN(code, "\n", 2)[0] }
		mutants = append(mutants, mutant{
			path:   path,
			what:   fmt.Sprintf("%s: `%s` became `%s`", files.Position(from), firstLine(old), firstLine(with)),
			source: slices.Concat(source[:offset(from)], []byte(with), source[offset(from)+len(old):]),
		})
	}
	// A statement is switched off and not deleted, so that its variables stay in use.
	remove := func(statements []ast.Stmt) {
		for _, statement := range statements {
			switch statement.(type) {
			case *ast.ExprStmt, *ast.AssignStmt, *ast.IncDecStmt, *ast.SendStmt, *ast.GoStmt, *ast.DeferStmt, *ast.ReturnStmt:
				if !slices.Contains(unobservable, text(statement)) {
					replace(statement.Pos(), text(statement), "if false { "+text(statement)+" }")
				}
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BinaryExpr:
			for _, with := range swaps[node.Op] {
				replace(node.OpPos, node.Op.String(), with)
			}
		case *ast.Ident:
			if with, has := opposites[node.Name]; has {
				replace(node.Pos(), node.Name, with)
			}
		case *ast.UnaryExpr:
			if node.Op == token.NOT {
				replace(node.OpPos, "!", "")
			}
		case *ast.IfStmt:
			replace(node.Cond.Pos(), text(node.Cond), "true || "+text(node.Cond))
			replace(node.Cond.Pos(), text(node.Cond), "false && ("+text(node.Cond)+")")
		case *ast.BlockStmt:
			remove(node.List)
		case *ast.CaseClause:
			remove(node.Body)
		case *ast.CommClause:
			remove(node.Body)
		}
		return true
	})
	return mutants, nil
}
