package version

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestLinkerFlagsReplaceTheWholeStamp(t *testing.T) {
	stamp := []debug.BuildSetting{
		{Key: "vcs.revision", Value: "abc"},
		{Key: "vcs.time", Value: "2026-01-02T03:04:05Z"},
		{Key: "vcs.modified", Value: "true"},
	}
	testkit.Contains(t, choose(source{}, stamp).report(),
		"commit:      abc\ndirty:       true\ncommit time: 2026-01-02T03:04:05Z\n")
	testkit.Contains(t, choose(source{commit: "def"}, stamp).report(),
		"commit:      def\ndirty:       unknown\ncommit time: unknown\n")
}

func TestReportOfABuildOutsideGit(t *testing.T) {
	testkit.Equal(t, choose(source{}, nil).report(), "Tailgate "+Number+"\n"+
		"commit:      unknown\ndirty:       unknown\ncommit time: unknown\n"+
		"go:          "+runtime.Version()+"\nplatform:    "+runtime.GOOS+"/"+runtime.GOARCH+"\n")
}

func TestRevision(t *testing.T) {
	if builtFrom().commit == "" { // -buildvcs=true stamps a test's binary too.
		testkit.Equal(t, Revision(), "unknown")
	}
	t.Cleanup(func() { commit = "" })
	commit = "abc"
	testkit.Equal(t, Revision(), "abc")
}
