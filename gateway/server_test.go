package gateway_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestReadinessFollowsTheDefaultEngine(t *testing.T) {
	s := startServer(t)
	code, _ := s.get("/readyz")
	testkit.Equal(t, code, http.StatusOK)
	s.engine.Unhealthy.Store(true)
	code, body := s.get("/readyz")
	testkit.Equal(t, code, http.StatusServiceUnavailable)
	testkit.Contains(t, body, "scripted outage")
	code, _ = s.get("/healthz")
	testkit.Equal(t, code, http.StatusOK)
}

func TestCloseEndsABlockedFetch(t *testing.T) {
	s := startServer(t)
	c := s.connect(nil)
	operation := c.execute("endless stall", false)
	fetched := make(chan bool)
	go func() {
		page, err := c.fetch(operation)
		fetched <- err == nil && page.Results != nil
	}()
	s.awaitBlockedFetch()
	testkit.Must(t, s.Close(t.Context()))
	testkit.Equal(t, <-fetched, false)
}

func TestCheckCoversTheEngines(t *testing.T) {
	options := testOptions(t, &fakeengine.Engine{})
	testkit.Must(t, gateway.Check(options))
	withKey, err := options.Config.Engines["fake"].With(1, "surplus")
	testkit.Must(t, err)
	options.Config.Engines = map[string]config.Engine{"a": withKey, "b": {Type: "faek"}}
	testkit.Fails(t, gateway.Check(options), `unknown key "engines.a.surplus"`,
		`unknown type "faek"; this program has fake`, "default_engine")
}

func TestFailedStartReleasesTheDataDirectory(t *testing.T) {
	options := testOptions(t, &fakeengine.Engine{})
	options.Config.Admin.Listen = startServer(t).Addr().String()
	_, err := gateway.Start(t.Context(), options)
	testkit.Fails(t, err, "--admin-listen")

	options.Config.Admin.Listen = "127.0.0.1:0"
	s, err := gateway.Start(t.Context(), options)
	testkit.Must(t, err)
	testkit.Must(t, s.Close(t.Context()))
}

func TestDataDirectoryOfANewerReleaseIsRefused(t *testing.T) {
	options := testOptions(t, &fakeengine.Engine{})
	testkit.Must(t, os.WriteFile(filepath.Join(options.Config.DataDir, "FORMAT_VERSION"), []byte("99\n"), 0o600))
	_, err := gateway.Start(t.Context(), options)
	testkit.Fails(t, err, `format version "99"`)
}
