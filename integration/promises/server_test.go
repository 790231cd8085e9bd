//go:build interop

package promises

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestHTTPRoutesStillExist(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		releaseServer, currentServer := release.serve(t, ""), current.serve(t, "")
		prefix, candidates := documentedRoutes(t, releaseServer)
		for _, route := range candidates {
			if !hasRoute(t, releaseServer, route) {
				t.Fatalf("the release documents %s, but does not seem to have it", route)
			}
		}
		// The document leaves out the routes beside the API, and its own.
		for _, path := range release.findInSource(t, "gateway", `"(?:GET )?(/[\w./{}-]*)"`) {
			candidates = append(candidates, "GET "+path, "GET "+prefix+path)
		}
		released := keep(distinct(candidates), func(route string) bool { return hasRoute(t, releaseServer, route) })
		kept := keep(released, func(route string) bool { return hasRoute(t, currentServer, route) })
		expectKept(t, "HTTP routes", released, kept)
	})
}

// documentedRoutes returns the prefix of the server's API, and each "METHOD path" in its OpenAPI document.
func documentedRoutes(t *testing.T, server *harness.Server) (prefix string, routes []string) {
	_, text := testkit.Get(t, server.AdminURL+"/api/v1/openapi.yaml")
	document, err := openapi3.NewLoader().LoadFromData([]byte(text))
	testkit.Must(t, err)
	prefix = document.Servers[0].URL
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			routes = append(routes, method+" "+prefix+path)
		}
	}
	return prefix, routes
}

var (
	restOfPath    = regexp.MustCompile(`\{\w+\.\.\.\}`)
	pathParameter = regexp.MustCompile(`\{\w+\}`)
)

// hasRoute reports whether a request for "METHOD path" gets to a handler, which may well refuse it.
func hasRoute(t *testing.T, server *harness.Server, route string) bool {
	method, path, _ := strings.Cut(route, " ")
	path = restOfPath.ReplaceAllString(path, "")
	path = pathParameter.ReplaceAllString(path, "x")
	request, err := http.NewRequestWithContext(t.Context(), method, server.AdminURL+path, http.NoBody)
	testkit.Must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	_, err = io.Copy(io.Discard, response.Body)
	testkit.Must(t, errors.Join(err, response.Body.Close()))
	// No request here names an object that could be missing: x is too short for an id, and there is no body.
	return response.StatusCode != http.StatusNotFound && response.StatusCode != http.StatusMethodNotAllowed
}

func TestSessionSettingsStillExist(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		releaseServer, currentServer := release.serve(t, ""), current.serve(t, "")
		listed := listedSettings(releaseServer)
		expectKept(t, "listed settings", listed, listedSettings(currentServer))

		candidates := release.findInSource(t, ".", `"((?:tailgate|kyuubi|hive|spark)\.[\w.]*\w)"`)
		candidates = distinct(append(candidates, listed...))
		for _, way := range waysToSet {
			released := keep(candidates, func(key string) bool { return way.heeds(releaseServer, key) })
			kept := keep(released, func(key string) bool { return way.heeds(currentServer, key) })
			expectKept(t, "settings "+way.name, released, kept)
		}
	})
}

// listedSettings returns the keys that a bare SET shows.
func listedSettings(server *harness.Server) (keys []string) {
	for line := range strings.Lines(server.Answer(thrift.Endpoint{}, nil, "SET")) {
		keys = append(keys, strings.Fields(line)[0])
	}
	return keys
}

// wayToSet gives a setting a value that makes no sense, and returns the error, or else all the session's settings.
type wayToSet struct {
	name string
	try  func(server *harness.Server, key string) string
}

var waysToSet = []wayToSet{
	{"for SET", func(server *harness.Server, key string) string {
		return server.Answer(thrift.Endpoint{}, nil, "SET "+key+"=not valid", "SET")
	}},
	{"for logins", func(server *harness.Server, key string) string {
		return server.Answer(thrift.Endpoint{}, map[string]string{key: "not valid"}, "SET")
	}},
}

var suggestion = regexp.MustCompile(`did you mean.*`)

// heeds reports whether the server treats the key otherwise than a like one that it cannot know.
func (w wayToSet) heeds(server *harness.Server, key string) bool {
	answerFor := func(key string) string {
		answer := strings.ReplaceAll(strings.ToLower(w.try(server, key)), strings.ToLower(key), "KEY")
		return suggestion.ReplaceAllString(answer, "")
	}
	return answerFor(key) != answerFor(key+"_unknown")
}

func TestMetricsStillExist(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		released := release.metrics(t)
		for _, name := range release.findInSource(t, "gateway", `"(tailgate_\w+)"`) {
			if !slices.ContainsFunc(released, func(metric string) bool { return strings.HasPrefix(metric, name+" ") }) {
				t.Errorf("the release has the metric %s, but this test does not make it appear", name)
			}
		}
		expectKept(t, "metrics and labels", released, current.metrics(t))
	})
}

var (
	metricType  = regexp.MustCompile(`^# TYPE (\w+) (\w+)`)
	metricLabel = regexp.MustCompile(`[{,](\w+)="`)
)

// metrics starts a server with every part that has metrics of its own. It returns "name is a TYPE" for each metric,
// and "name has LABEL" for each of its labels. Those of Go's runtime are not ours to promise.
func (b build) metrics(t *testing.T) (found []string) {
	// The metrics of a backend and of ZooKeeper are there even though this peer is neither.
	peer := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(peer.Close)
	server := b.serve(t, fmt.Sprintf(`
audit: {file: %q}
zookeeper: {servers: [%q]}
default_engine: local
engines:
  local: {type: duckdb}
  remote: {type: flink, backends: [%q]}
`, filepath.Join(t.TempDir(), "audit.json"), peer.Listener.Addr(), peer.URL))
	server.SQL("SELECT * FROM demo.ticks LIMIT 1")

	_, scrape := testkit.Get(t, server.AdminURL+"/metrics")
	var name string
	for line := range strings.Lines(scrape) {
		if declared := metricType.FindStringSubmatch(line); declared != nil {
			name = declared[1]
			found = append(found, name+" is a "+declared[2])
		}
		for _, label := range metricLabel.FindAllStringSubmatch(line, -1) {
			found = append(found, name+" has "+label[1])
		}
	}
	return keep(distinct(found), func(metric string) bool { return !strings.HasPrefix(metric, "go_") })
}
