package jvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Compile returns a directory with the classes of a source file. jars is the class path that it needs, if any. Each
// text is compiled once for all packages, under dist/test, since that takes longer than most runs of it.
func Compile(tb testing.TB, source, jars string) string {
	tb.Helper()
	key := sha256.Sum256([]byte(harness.ReadFile(tb, source) + jars))
	parent := harness.Path(tb, fmt.Sprintf("dist/test/java/%s-%x", filepath.Base(source), key[:6]))
	unlock, err := harness.LockDirectory(parent)
	testkit.Must(tb, err)
	defer unlock()

	classes := filepath.Join(parent, "classes")
	if exists(classes) {
		return classes
	}
	args := []string{"-proc:none", "-d", classes + ".part", "-cp", jars, source}
	for _, option := range QuickStart() {
		args = append(args, "-J"+option)
	}
	mustSucceed(tb, "javac", args...)
	testkit.Must(tb, os.Rename(classes+".part", classes))
	return classes
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func mustSucceed(tb testing.TB, tool string, args ...string) {
	tb.Helper()
	if code, output := harness.Finish(tb, harness.Command(tb, tool, args...)); code != 0 {
		tb.Fatalf("%s %v exited with %d: %s", tool, args, code, output)
	}
}
