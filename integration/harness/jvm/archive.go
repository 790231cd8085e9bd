package jvm

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// recorded has the archives for which this process has had a JVM list its classes. Only the first start of a program
// does so: that is the server that a package's tests share, which loads the most.
var recorded sync.Map

// archiveOptions has the JVM map its classes from an archive (class-data sharing), which it does far faster than it
// reads jars. With no archive yet, the JVM lists the classes that it loads, and one is made when the test has passed.
// A JVM ignores an archive that does not fit it.
func (p Program) archiveOptions(tb testing.TB) []string {
	tb.Helper()
	archive := p.archivePath(tb)
	if exists(archive) {
		return []string{"-XX:SharedArchiveFile=" + archive}
	}
	if _, taken := recorded.LoadOrStore(archive, true); taken {
		return nil
	}
	list := filepath.Join(tb.TempDir(), "classes.list")
	tb.Cleanup(func() {
		// Another package's tests may have made it meanwhile.
		if !tb.Failed() && !exists(archive) {
			p.makeArchive(tb, list, archive)
		}
	})
	return []string{"-XX:DumpLoadedClassList=" + list}
}

// archivePath names the archive after the Java installation and the class path, whose folders have their versions.
func (p Program) archivePath(tb testing.TB) string {
	tb.Helper()
	java, err := exec.LookPath("java")
	testkit.Must(tb, err)
	installation, err := os.Stat(java)
	testkit.Must(tb, err)
	key := sha256.Sum256(fmt.Append(nil, installation.ModTime().Unix(), p.Jars))
	return filepath.Join(harness.Installed(tb, "INTEROP_CLASS_ARCHIVES"), fmt.Sprintf("%s-%x.jsa", p.Name, key[:6]))
}

// makeArchive archives the listed classes. The tests are only slower without an archive, so a failure is just logged.
func (p Program) makeArchive(tb testing.TB, list, archive string) {
	tb.Helper()
	var classes strings.Builder
	for line := range strings.Lines(harness.ReadFile(tb, list)) {
		// A kill cuts the last line short. A class with a source came through a program's own loader, often from a
		// temporary file.
		if strings.HasSuffix(line, "\n") && !strings.Contains(line, " source: ") {
			classes.WriteString(line)
		}
	}
	testkit.Must(tb, os.WriteFile(list, []byte(classes.String()), 0o600))

	// The archive gets its name only when it is whole.
	partial := fmt.Sprint(archive, ".part", os.Getpid())
	dump := harness.Command(tb, "java", append(QuickStart(),
		"-Xshare:dump", "-XX:SharedClassListFile="+list, "-XX:SharedArchiveFile="+partial, "-cp", p.Jars)...)
	if output, err := dump.CombinedOutput(); err != nil {
		tb.Logf("no class archive for %s: %v: %s", p.Name, err, output[max(0, len(output)-1000):])
		return
	}
	testkit.Must(tb, os.Rename(partial, archive))
}
