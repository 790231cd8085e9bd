//go:build interop

package promises

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
)

// expectVariablesKept wants the current build to heed each TAILGATE_* variable that the release heeds.
// keys are the release's configuration keys.
func expectVariablesKept(t *testing.T, release, current build, keys []string) {
	spelledOut := release.findInSource(t, ".", `Getenv\("(TAILGATE_\w+)"`)
	candidates := slices.Concat(spelledOut, variablesOf(keys), variablesOf(release.commandsAndFlags(t, "serve")))

	admin := startEchoingAdminPort(t)
	releaseProbes, currentProbes := release.probes(t, admin), current.probes(t, admin)
	var released, kept []string
	for _, variable := range distinct(candidates) {
		showing := slices.IndexFunc(releaseProbes, func(p probe) bool { return p.changesWith(t, variable) })
		if showing < 0 {
			if slices.Contains(spelledOut, variable) {
				t.Errorf("the release reads %s, but no probe shows that; add one", variable)
			}
			continue
		}
		released = append(released, variable)
		if currentProbes[showing].changesWith(t, variable) {
			kept = append(kept, variable)
		}
	}
	expectKept(t, "environment variables", released, kept)
}

// keyOrFlag matches a key that is not within a list, a map or an engine, and a long flag of a command.
var keyOrFlag = regexp.MustCompile(`(?:^| --)([a-z_.-]+)$`)

// variablesOf returns the variable that each key or flag would have: TAILGATE_FETCH_TIMEOUT for fetch.timeout.
func variablesOf(names []string) (variables []string) {
	underscores := strings.NewReplacer(".", "_", "-", "_")
	for _, name := range names {
		if match := keyOrFlag.FindStringSubmatch(name); match != nil {
			variables = append(variables, "TAILGATE_"+strings.ToUpper(underscores.Replace(match[1])))
		}
	}
	return variables
}

// probe is a command whose output shows the effect of some variables.
type probe struct {
	command []string
	// usual is its output when none is set.
	usual string
}

// probes returns the build's probes, in the same order for every build. admin is the URL of an echoing admin port.
func (b build) probes(t *testing.T, admin string) []probe {
	loadConfig := filepath.Join(t.TempDir(), "loadconfig")
	b.runTool(t, "go", "build", "-buildvcs=false", "-o", loadConfig, harness.Testdata(t, "loadconfig/main.go"))
	// The check opens nothing. Without an embedded engine, it refuses any value of that engine's variables.
	file := harness.ConfigFile(t, "engines: {remote: {type: flink, backends: ['"+admin+"']}}")
	probes := []probe{
		{command: []string{b.binary, "config", "check", file}},
		{command: []string{b.binary, "serve", "--help"}},
		{command: []string{b.binary, "sessions", "--admin", admin}},
		{command: []string{b.binary, "sessions", "--help"}},
		{command: []string{loadConfig}},
	}
	for i := range probes {
		probes[i].usual = probes[i].output(t)
		if again := probes[i].output(t); again != probes[i].usual {
			t.Fatalf("the output of %s changes by itself:\n%s\n%s", probes[i].command, probes[i].usual, again)
		}
	}
	return probes
}

func (p probe) output(t *testing.T, variables ...string) string {
	_, output := harness.Finish(t, harness.WithEnv(harness.Command(t, p.command[0], p.command[1:]...), variables...))
	return output
}

func (p probe) changesWith(t *testing.T, variable string) bool {
	return p.output(t, variable+"=not valid") != p.usual
}

// startEchoingAdminPort returns the URL of a server that refuses each call with the login that came with it.
func startEchoingAdminPort(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprintf(w, `{"error": "got %s"}`, r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}
