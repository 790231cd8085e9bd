//go:build interop

package analytics

import (
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
)

// runTool runs a program of testdata against a server, and returns its output. The variable says where its tool is.
func runTool(t *testing.T, s *harness.Server, variable, program string) string {
	t.Helper()
	command := harness.Command(t, "python3", harness.Testdata(t, program))
	harness.WithEnv(command, "PYTHONPATH="+harness.Installed(t, variable), "PYTHONUTF8=1", "PORT="+harness.Port(s.Address))
	exitCode, output := harness.Finish(t, command)
	if exitCode != 0 {
		t.Fatalf("%s failed:\n%s", program, output)
	}
	return output
}

// expectOutcomes checks that a program has printed the outcomes in these testdata files, in any order, and no others.
func expectOutcomes(t *testing.T, output string, files ...string) {
	t.Helper()
	printed, remarks := splitOutcomes(output)
	for _, file := range files {
		wanted, _ := splitOutcomes(harness.ReadFile(t, harness.Testdata(t, file)))
		for _, outcome := range wanted {
			if i := slices.Index(printed, outcome); i >= 0 {
				printed = slices.Delete(printed, i, i+1)
			} else {
				t.Errorf("missing:    %s", outcome)
			}
		}
	}
	for _, outcome := range printed {
		t.Errorf("unexpected: %s", outcome)
	}
	if t.Failed() {
		t.Logf("the program also printed:\n%s", strings.Join(remarks, "\n"))
	}
}

// splitOutcomes separates the lines that start with @ from the rest.
func splitOutcomes(text string) (outcomes, remarks []string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, "@") {
			outcomes = append(outcomes, line)
		} else {
			remarks = append(remarks, line)
		}
	}
	return outcomes, remarks
}
