// Package formula is the expressions of a robot file: expr-lang, type-checked
// at load, and made strict, so that what is unknown is an error and never a
// nil that happens to compare as true.
package formula

import (
	"maps"
	"slices"

	"github.com/expr-lang/expr/types"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
)

// A Ref names one thing that an expression reads: a fact or a parameter, or a
// member of a group, such as a device's reading or a key of memory.
type Ref struct{ Group, Name string }

func (r Ref) String() string {
	if r.Group == "" {
		return r.Name
	}
	return r.Group + "." + r.Name
}

// A Source gives the present value of a Ref, or says why it is unknown.
type Source func(Ref) (action.Value, error)

// A Symbol is what is known of a Ref at load.
type Symbol struct {
	Kind  driver.Kind
	Typed bool     // false if its kind shows only at run time
	OneOf []string // every text that it can be, if they are known
}

// SymbolFor returns the symbol of something that takes these values.
func SymbolFor(values ...action.Value) Symbol {
	var symbol Symbol
	for i, value := range values {
		plain, ok := ToDriver(value)
		if !ok || i > 0 && plain.Kind != symbol.Kind {
			return Symbol{}
		}
		symbol = Symbol{Kind: plain.Kind, Typed: true}
	}
	return symbol
}

func (s Symbol) exprType() types.Type {
	if !s.Typed {
		return types.Any
	}
	return [...]types.Type{
		driver.KindNumber: types.Float64, driver.KindText: types.String,
		driver.KindFlag: types.Bool, driver.KindList: types.Array(types.String),
		driver.KindObjects: types.Any, driver.KindObject: types.Any,
	}[s.Kind]
}

// A Scope is all that an expression may read.
type Scope struct {
	Names  map[string]Symbol
	Groups map[string]map[string]Symbol // a nil group has a mistake of its own, and takes any member
	spent  *account
}

// NewScope returns an empty scope.
func NewScope() Scope {
	return Scope{Names: map[string]Symbol{}, Groups: map[string]map[string]Symbol{}, spent: new(account)}
}

// Inner returns a copy of s that can take more names.
func (s Scope) Inner() Scope {
	s.Names = maps.Clone(s.Names)
	return s
}

// WithoutGroups returns s with its bare names alone.
func (s Scope) WithoutGroups() Scope {
	s.Groups = nil
	return s
}

var keywords = []string{"and", "contains", "else", "endsWith", "false", "if", "in", "let", "matches", "nil", "not", "or", "startsWith", "true"}

// Taken reports whether name already means something in an expression.
func (s Scope) Taken(name string) bool {
	_, isName := s.Names[name]
	_, isGroup := s.Groups[name]
	return isName || isGroup || slices.Contains(keywords, name)
}

func (s Scope) symbol(ref Ref) Symbol {
	if ref.Group == "" {
		return s.Names[ref.Name]
	}
	return s.Groups[ref.Group][ref.Name]
}

// everything lists what can be read, for a suggestion.
func (s Scope) everything() []string {
	return slices.Concat(slices.Sorted(maps.Keys(s.Names)), slices.Sorted(maps.Keys(s.Groups)))
}

// exprTypes declares refs to the type checker.
func (s Scope) exprTypes(refs []Ref) types.Map {
	declared := types.Map{}
	for _, ref := range refs {
		if ref.Group == "" {
			declared[ref.Name] = s.symbol(ref).exprType()
			continue
		}
		group, ok := declared[ref.Group].(types.Map)
		if !ok {
			group = types.Map{}
			declared[ref.Group] = group
		}
		group[ref.Name] = s.symbol(ref).exprType()
	}
	return declared
}

// FromDriver converts a reading.
func FromDriver(value driver.Value) action.Value {
	switch value.Kind {
	case driver.KindNumber:
		return action.Number(value.Number)
	case driver.KindFlag:
		return action.Flag(value.Flag)
	case driver.KindList:
		list, _ := action.ValueOf(append([]string{}, value.List...)) // strings always encode
		return list
	case driver.KindObjects:
		objects, _ := action.ValueOf(value.Objects) // a number that is not finite leaves it null, and so unknown
		return objects
	default:
		return action.Text(value.Text)
	}
}

// ToDriver converts a single value. It is false for null, a list or a map.
func ToDriver(value action.Value) (driver.Value, bool) {
	switch native := value.Native().(type) {
	case float64:
		return driver.Number(native), true
	case bool:
		return driver.Flag(native), true
	case string:
		return driver.Text(native), true
	default:
		return driver.Value{}, false
	}
}

// ToObject converts a map of numbers, such as one of a reading's objects.
func ToObject(value action.Value) (driver.Value, bool) {
	fields, ok := value.Native().(map[string]any)
	object := driver.Object{}
	for name, field := range fields {
		if object[name], ok = field.(float64); !ok {
			break
		}
	}
	return driver.Value{Kind: driver.KindObject, Object: object}, ok
}
