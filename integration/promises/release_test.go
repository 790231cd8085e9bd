//go:build interop

package promises

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// build is one version of Tailgate: a release, or the current tree.
type build struct {
	// root is the directory with its go.mod, and binary its tailgate program.
	root, binary string
}

// againstEachRelease runs a test once for each release that `make promises` has built, beside the other tests.
func againstEachRelease(t *testing.T, test func(t *testing.T, release, current build)) {
	t.Parallel()
	for _, folder := range strings.Fields(fromMake(t, "PROMISES_RELEASES")) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			release := build{root: folder, binary: filepath.Join(folder, "tailgate")}
			current := build{root: harness.Path(t, "."), binary: harness.Binary(t)}
			test(t, release, current)
		})
	}
}

// fromMake returns a variable that promises.mk sets.
func fromMake(t *testing.T, name string) string {
	t.Helper()
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		t.Fatalf("%s is not set; run these tests with `make promises`", name)
	}
	return value
}

// output runs the binary to its end, and returns what it wrote, whether it failed or not.
func (b build) output(t *testing.T, args ...string) string {
	t.Helper()
	_, output := harness.Finish(t, harness.Command(t, b.binary, args...))
	return output
}

// serve starts the binary as a server with that configuration.
func (b build) serve(t *testing.T, yaml string, flags ...string) *harness.Server {
	t.Helper()
	flags = append([]string{"--config", harness.ConfigFile(t, yaml)}, flags...)
	return harness.ServeCommand(t, harness.Command(t, b.binary, harness.ServeArguments(flags...)...))
}

// runTool runs a program such as go in the build's root, and returns its standard output. It must succeed.
func (b build) runTool(t *testing.T, program string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = b.root
	command.Stderr = &problems
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s in %s: %v\n%s", command, b.root, err, &problems)
	}
	return string(output)
}

// findInSource returns each distinct text that the first group of a pattern matches in the Go files under a
// directory, tests apart. There must be at least one.
func (b build) findInSource(t *testing.T, directory, pattern string) []string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	var found []string
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range expression.FindAllStringSubmatch(harness.ReadFile(t, path), -1) {
				found = append(found, match[1])
			}
		}
		return err
	}
	testkit.Must(t, filepath.WalkDir(filepath.Join(b.root, directory), visit))
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", b.root, pattern)
	}
	return distinct(found)
}

// expectKept fails for each of the release's names that is not among the current ones.
// It also fails if the release has none, since then the test has not understood the release's answers.
func expectKept(t *testing.T, kind string, released, current []string) {
	t.Helper()
	if len(released) == 0 {
		t.Fatalf("found no %s in the release", kind)
	}
	t.Logf("the release has %d %s: %s", len(released), kind, strings.Join(released, ", "))
	for _, name := range released {
		if !slices.Contains(current, name) {
			t.Errorf("one of the release's %s is gone: %s", kind, name)
		}
	}
}

// keep returns the names for which holds is true.
func keep(names []string, holds func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !holds(name) })
}

// distinct returns the names in order, each once.
func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
