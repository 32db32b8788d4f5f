package formula

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

const (
	// largestValue holds the largest reading twice over. Without it a value that
	// is built from the last, through facts or memory, could double without end.
	largestValue = 256 << 10
	// itemSize is what a value counts for besides its text.
	itemSize = 4
)

// ErrLimit is wrapped by the error of an expression that builds too much.
var ErrLimit = errors.New("passes the limit")

var (
	errTooLarge = fmt.Errorf("%w of %d KiB for a value", ErrLimit, largestValue>>10)
	errTooMuch  = fmt.Errorf("%w of %d items or added bytes built in one evaluation", ErrLimit, mostItems)
)

// The library counts [a, a] as two items, however large a is, so forty such lists
// in a row would never be compared or written out. Each is therefore measured.
const sizedList, sizedMap = "$list", "$map"

var sizeOptions = []expr.Option{
	expr.Function(sizedList, sized, new(func(any) []any)),
	expr.Function(sizedMap, sized, new(func(any) map[string]any)),
	expr.Patch(sizedValues{}),
}

type sizedValues struct{}

func (sizedValues) Visit(node *ast.Node) {
	var function string
	switch built := (*node).(type) {
	case *ast.ArrayNode:
		if slices.ContainsFunc(built.Nodes, mayBeLarge) {
			function = sizedList
		}
	case *ast.MapNode:
		if slices.ContainsFunc(built.Pairs, mayBeLarge) {
			function = sizedMap
		}
	case *ast.BuiltinNode:
		if built.Name == "map" {
			function = sizedList
		}
	}
	if function != "" {
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: function}, Arguments: []ast.Node{*node}})
	}
}

func mayBeLarge(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.UnaryNode:
		return false
	case *ast.PairNode:
		return mayBeLarge(node.Key) || mayBeLarge(node.Value)
	}
	return true
}

func sized(args ...any) (any, error) { return args[0], checkSize(args[0]) }

func checkSize(value any) error {
	if roomAfter(reflect.ValueOf(value), largestValue) < 0 {
		return errTooLarge
	}
	return nil
}

// roomAfter takes a value's size from room, and looks no further once none is left.
func roomAfter(value reflect.Value, room int) int {
	if room -= itemSize; room < 0 {
		return room
	}
	switch value.Kind() {
	case reflect.Interface:
		return roomAfter(value.Elem(), room+itemSize)
	case reflect.String:
		room -= value.Len()
	case reflect.Slice, reflect.Array:
		for i := 0; i < value.Len() && room >= 0; i++ {
			room = roomAfter(value.Index(i), room)
		}
	case reflect.Map:
		for member := value.MapRange(); member.Next() && room >= 0; {
			room = roomAfter(member.Value(), roomAfter(member.Key(), room))
		}
	}
	return room
}
