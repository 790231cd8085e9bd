package harness_test

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestEachClientReachesTheServer(t *testing.T) {
	server := harness.ServeYAML(t, "fetch: {max_rows: 2}")
	testkit.Equal(t, server.SQL("SELECT 42 AS answer"), "answer\n42\n")
	testkit.Equal(t, harness.FetchAll(t, server.Connect().Run("FROM range(5)")), [][]any{{int64(0)}, {int64(1)}})
	testkit.Equal(t, server.Answer(harness.FileLogin("ada"), nil, "SELECT 1", "SELECT current_user(), 2"), "ada 2")
	server.AwaitMetric("tailgate_sessions", 1)
}
