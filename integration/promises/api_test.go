//go:build interop

package promises

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const module = "github.com/tailgate-sql/tailgate"

// TestGoAPIIsCompatible runs apidiff, and makes up for its one blind spot: the internal types that the API shows, such
// as those behind config's aliases. apidiff knows them only by their import path. So it calls it a change when one has
// moved, which no program can notice, and says nothing when one has lost a field. hiddenTypes compares them instead.
func TestGoAPIIsCompatible(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		hidden := newHiddenTypes()
		keptWithHiddenTypes := hidden.comparePackages(release.publicPackages(t), current.publicPackages(t))
		for _, problem := range hidden.problems {
			t.Error(problem)
		}

		apidiff := fromMake(t, "PROMISES_APIDIFF")
		releasedAPI := filepath.Join(t.TempDir(), "api")
		release.runTool(t, apidiff, "-m", "-w", releasedAPI, module)
		for change := range strings.Lines(current.runTool(t, apidiff, "-m", "-incompatible", releasedAPI, module)) {
			if !aboutTests.MatchString(change) && !keptWithHiddenTypes[retypedName(change)] {
				t.Errorf("apidiff: %s", change)
			}
		}
	})
}

var (
	// aboutTests matches a change in integration/, whose packages are this repository's tests and no API.
	aboutTests = regexp.MustCompile(`^- (?:\.|package ` + module + `)/integration\b`)
	typeChange = regexp.MustCompile(`^- \./(\S+): changed from `)
	pointerTo  = strings.NewReplacer("(*", "", ")", "")
)

// retypedName returns the name, such as config.LDAP.TLS, in a line of apidiff that says that a type has changed.
// For any other line it returns "".
func retypedName(change string) string {
	match := typeChange.FindStringSubmatch(change)
	if match == nil {
		return ""
	}
	return pointerTo.Replace(match[1])
}

// publicPackages returns the types of the packages that other programs can import, by their path within the module.
func (b build) publicPackages(t *testing.T) map[string]*types.Package {
	const format = `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`
	exportFiles := map[string]string{}
	for line := range strings.Lines(b.runTool(t, "go", "list", "-buildvcs=false", "-export", "-f", format, "./...")) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if file != "" && !isInternal(path) && !strings.HasPrefix(path, module+"/integration") {
			exportFiles[path] = file
		}
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportFiles[path])
	})
	packages := map[string]*types.Package{}
	for path := range exportFiles {
		loaded, err := loader.Import(path)
		testkit.Must(t, err)
		packages[strings.TrimPrefix(path, module+"/")] = loaded
	}
	return packages
}
