package layout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const module = "github.com/tailgate-sql/tailgate/"

// goPackage is what `go list` says of a package, without its tests.
type goPackage struct {
	ImportPath    string
	Imports, Deps []string
}

func listPackages(t *testing.T) (packages []goPackage) {
	args := []string{"list", "-tags", "interop", "-json=ImportPath,Imports,Deps", module + "..."}
	output, err := exec.CommandContext(t.Context(), "go", args...).Output()
	testkit.Must(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p goPackage
		testkit.Must(t, decoder.Decode(&p))
		packages = append(packages, p)
	}
	return packages
}

// layerByPackage returns the name of each package's layer, by its import path.
func layerByPackage() map[string]string {
	layerOf := map[string]string{}
	for name, l := range layers {
		for folder, packages := range l.packages {
			for p := range strings.FieldsSeq(packages) {
				layerOf[module+path.Join(folder, p)] = name
			}
		}
	}
	return layerOf
}

// problemsOf returns every rule that the package breaks.
func problemsOf(p goPackage, layerOf map[string]string) (problems []string) {
	name := strings.TrimPrefix(p.ImportPath, module)
	own, known := layerOf[p.ImportPath]
	if !known {
		return []string{name + " has no layer; give it one in rules_test.go"}
	}
	for _, imported := range p.Imports {
		if !mayImport(own, imported, layerOf) {
			problems = append(problems, fmt.Sprintf("%s, of the layer %q, must not import %s", name, own, imported))
		}
	}
	for _, dependency := range p.Deps {
		isForbidden := func(forbidden string) bool {
			return dependency == forbidden || strings.HasSuffix(forbidden, "/") && strings.HasPrefix(dependency, forbidden)
		}
		if slices.ContainsFunc(mustNotLink[name], isForbidden) {
			problems = append(problems, fmt.Sprintf("%s must not depend on %s", name, dependency))
		}
	}
	return problems
}

func mayImport(own, imported string, layerOf map[string]string) bool {
	allowed := layers[own].mayImport
	if slices.Contains(allowed, anything) {
		return true
	}
	if strings.HasPrefix(imported, module) {
		return layerOf[imported] == own || slices.Contains(allowed, layerOf[imported])
	}
	for library, users := range libraryUsers {
		if strings.HasPrefix(imported, library) {
			return slices.Contains(users, own)
		}
	}
	return true
}

func TestEveryPackageKeepsToItsLayer(t *testing.T) {
	layerOf := layerByPackage()
	missing := layerByPackage()
	for _, p := range listPackages(t) {
		delete(missing, p.ImportPath)
		for _, problem := range problemsOf(p, layerOf) {
			t.Error(problem)
		}
	}
	for importPath := range missing {
		t.Errorf("%s has a layer, but does not exist", importPath)
	}
}

func TestTheRulesCatchWhatTheyShould(t *testing.T) {
	for want, p := range map[string]goPackage{
		"has no layer":              {ImportPath: module + "internal/flow/unheard"},
		"must not import " + module: {ImportPath: module + "session", Imports: []string{module + "internal/wire"}},
		"must not import github.com/apache/thrift": {
			ImportPath: module + "gateway", Imports: []string{"github.com/apache/thrift/lib/go/thrift"},
		},
		"must not depend on": {ImportPath: module + "config", Deps: []string{module + "internal/sql/sqltext"}},
	} {
		testkit.Contains(t, strings.Join(problemsOf(p, layerByPackage()), "\n"), want)
	}
}
