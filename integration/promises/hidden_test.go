//go:build interop

package promises

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// hiddenTypes compares the types that a public API shows but that an internal package declares.
// A program cannot import that package, so it depends only on such a type's fields and methods.
type hiddenTypes struct {
	// successors has, for each hidden type of the release, the current type that stands in its places.
	successors map[string]string
	// met counts how often a hidden type has been met.
	met      int
	problems []string
}

func newHiddenTypes() *hiddenTypes { return &hiddenTypes{successors: map[string]string{}} }

func isInternal(importPath string) bool {
	return strings.HasPrefix(importPath, module+"/") && strings.Contains(importPath+"/", "/internal/")
}

func isHidden(t types.Type) bool {
	named, ok := t.(*types.Named)
	return ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg().Path())
}

// comparePackages compares each hidden type that the released packages show with the current one in its place.
// It returns the names, such as config.LDAP.TLS, whose type has hidden types in it and is otherwise the same.
func (h *hiddenTypes) comparePackages(released, current map[string]*types.Package) (kept map[string]bool) {
	kept = map[string]bool{}
	releasedNames, currentNames := declarations(released), declarations(current)
	for _, name := range slices.Sorted(maps.Keys(releasedNames)) {
		if currentNames[name] == nil {
			continue // apidiff reports that.
		}
		metBefore := h.met
		matches := h.match(name, releasedNames[name], currentNames[name])
		kept[name] = matches && h.met > metBefore
	}
	return kept
}

// declarations returns the type of each exported name in the packages, and of each field and method of their types.
func declarations(packages map[string]*types.Package) map[string]types.Type {
	found := map[string]types.Type{}
	for path, declaring := range packages {
		for _, name := range declaring.Scope().Names() {
			object := declaring.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			found[path+"."+name] = object.Type()
			if typeName, isType := object.(*types.TypeName); isType && !typeName.IsAlias() {
				for member, memberType := range members(object.Type()) {
					found[path+"."+name+"."+member] = memberType
				}
			}
		}
	}
	return found
}

// members returns the types of a type's exported fields, and of the exported methods of it or of a pointer to it.
func members(t types.Type) map[string]types.Type {
	found := map[string]types.Type{}
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		for field := range fields.Fields() {
			if field.Exported() {
				found[field.Name()] = field.Type()
				continue
			}
			// A program can use what an unexported, embedded struct promotes.
			if _, embedsStruct := field.Type().Underlying().(*types.Struct); embedsStruct && field.Embedded() {
				maps.Copy(found, members(field.Type()))
			}
		}
	}
	maps.Copy(found, methods(t))
	maps.Copy(found, methods(types.NewPointer(t)))
	return found
}

func methods(t types.Type) map[string]types.Type {
	found := map[string]types.Type{}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			found[method.Obj().Name()] = method.Type()
		}
	}
	return found
}

// match reports whether two types are the same but for the names of hidden types. where is for the problems' messages.
func (h *hiddenTypes) match(where string, released, current types.Type) bool {
	released, current = types.Unalias(released), types.Unalias(current)
	if isHidden(released) {
		return h.matchHidden(where, released, current)
	}
	releasedForm, releasedParts := takeApart(released)
	currentForm, currentParts := takeApart(current)
	if releasedForm != currentForm {
		return false
	}
	return slices.EqualFunc(releasedParts, currentParts, func(a, b types.Type) bool { return h.match(where, a, b) })
}

// takeApart returns the types that t is made of, and a text for all else about it.
func takeApart(t types.Type) (form string, parts []types.Type) {
	switch t := t.(type) {
	case *types.Pointer:
		return "pointer", []types.Type{t.Elem()}
	case *types.Slice:
		return "slice", []types.Type{t.Elem()}
	case *types.Array:
		return fmt.Sprint("array ", t.Len()), []types.Type{t.Elem()}
	case *types.Chan:
		return fmt.Sprint("channel ", t.Dir()), []types.Type{t.Elem()}
	case *types.Map:
		return "map", []types.Type{t.Key(), t.Elem()}
	case *types.Signature:
		for _, list := range []*types.Tuple{t.Params(), t.Results()} {
			for variable := range list.Variables() {
				parts = append(parts, variable.Type())
			}
		}
		return fmt.Sprint("function ", t.Params().Len(), t.Variadic()), parts
	case *types.Named:
		name, _, _ := strings.Cut(t.String(), "[")
		return name, slices.Collect(t.TypeArgs().Types())
	}
	return t.String(), nil
}

// matchHidden reports whether current stands for the hidden type here as in all its other places.
// The first time, it also notes as a problem each thing that a program could do only with the released type.
func (h *hiddenTypes) matchHidden(where string, released, current types.Type) bool {
	h.met++
	if successor, seen := h.successors[released.String()]; seen {
		return successor == current.String()
	}
	h.successors[released.String()] = current.String()

	note := func(problem string) { h.problems = append(h.problems, where+problem) }
	_, wasStruct := released.Underlying().(*types.Struct)
	_, isStruct := current.Underlying().(*types.Struct)
	if wasStruct != isStruct || !wasStruct && !h.match(where, released.Underlying(), current.Underlying()) {
		note(": its underlying type has changed")
	}
	if types.Comparable(released) && !types.Comparable(current) {
		note(": cannot be compared with ==")
	}
	releasedMembers, currentMembers := members(released), members(current)
	for _, name := range slices.Sorted(maps.Keys(releasedMembers)) {
		switch {
		case currentMembers[name] == nil:
			note("." + name + ": removed")
		case !h.match(where+"."+name, releasedMembers[name], currentMembers[name]):
			note("." + name + ": its type has changed")
		case methods(released)[name] != nil && methods(current)[name] == nil:
			note("." + name + ": is not a method of the value")
		}
	}
	return true
}

func TestHiddenTypesMayMoveButNotLoseAnything(t *testing.T) {
	const (
		released = "type T struct{ A int; B *Inner }; type Inner struct{ C string }; func (T) M(int) {}"
		api      = "type Alias = inner.T; func New() *inner.T { return nil }"
	)
	for _, test := range []struct{ before, after, problem string }{
		{"A int", "Added bool; A int", ""},
		{"A int;", "", "api.Alias.A: removed"},
		{"A int", "A int64", "api.Alias.A: its type has changed"},
		{"C string", "", "api.Alias.B.C: removed"},
		{"M(int)", "N(int)", "api.Alias.M: removed"},
		{"M(int)", "M(...int)", "api.Alias.M: its type has changed"},
		{"(T)", "(*T)", "api.Alias.M: is not a method of the value"},
		{"A int", "A int; Added []int", "api.Alias: cannot be compared with =="},
	} {
		hidden := newHiddenTypes()
		changed := strings.Replace(released, test.before, test.after, 1)
		kept := hidden.comparePackages(compileAPI(t, api, "old", released), compileAPI(t, api, "moved", changed))
		testkit.Equal(t, strings.Join(hidden.problems, "\n"), test.problem)
		testkit.Equal(t, kept, map[string]bool{"api.Alias": true, "api.New": true})
	}

	// A change beside the move is left for apidiff to report.
	changedAPI := strings.Replace(api, "*inner.T", "*inner.Inner", 1)
	kept := newHiddenTypes().comparePackages(
		compileAPI(t, api, "old", released), compileAPI(t, changedAPI, "moved", released))
	testkit.Equal(t, kept["api.New"], false)
}

// compileAPI returns a public package that imports, as inner, an internal package in the given folder.
func compileAPI(t *testing.T, api, folder, internal string) map[string]*types.Package {
	compile := func(path, source string, imported *types.Package) *types.Package {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", source, 0)
		testkit.Must(t, err)
		compiled, err := (&types.Config{Importer: onlyPackage{imported}}).Check(path, files, []*ast.File{file}, nil)
		testkit.Must(t, err)
		return compiled
	}
	inner := compile(module+"/internal/"+folder, "package inner; "+internal, nil)
	return map[string]*types.Package{"api": compile(module+"/api", `package api; import "inner"; `+api, inner)}
}

// onlyPackage is an importer that gives one package for any path.
type onlyPackage struct{ imported *types.Package }

func (o onlyPackage) Import(string) (*types.Package, error) { return o.imported, nil }
