//go:build interop

package trino

import (
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/trino"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/remote"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func trinoCancelAndProgress(t *testing.T, s stage) {
	j := s.client.Connect(t, s.URL)
	j.Send("execute", "1000", "0", trinoSlow)
	s.awaitQueries(t, "state = 'RUNNING'", 1)
	j.Send("interrupt")
	testkit.Contains(t, j.Receive(), "cancelled")
	s.awaitQueries(t, "state = 'RUNNING'", 0)

	process := jdbc.Beeline(t, s.URL, "-e", "SELECT count(n) AS answer FROM blackhole.default.late")
	process.Await(t, `(?s)Trino query .*STAGE.*Stage 0.*SPLITS: .*answer`)
	testkit.Equal(t, process.Wait(t), 0)
}

// The second query has no heartbeats and is the younger, so its being abandoned shows that the first is overdue.
func trinoPagesAtTheClientsPace(t *testing.T, s stage) {
	j := s.client.Connect(t, s.URL)
	j.Query(trinoEndless)
	j.Skip(1)
	testkit.Eventually(t, "the buffer is full", func() bool { return s.Metric("tailgate_result_buffer_bytes") > 4<<20 })
	silent := enginekit.Open(t, enginekit.Use(t, trino.Factory, "{backends: ["+s.trino.Name+"], heartbeat: 1h}"),
		engine.SessionInfo{User: "silent"})
	abandoned := silent.Start(trinoEndless)
	testkit.Eventually(t, "Trino abandons a query", func() bool {
		return s.watcher.Run("SELECT error_code FROM system.runtime.queries WHERE user = 'silent'") == "ABANDONED_QUERY"
	})
	_, err := enginekit.Drain(t.Context(), abandoned)
	testkit.Fails(t, err, "ABANDONED_QUERY")

	testkit.Equal(t, s.Metric("tailgate_result_buffer_bytes") < 16<<20, true)
	const beyondTheBuffer = 60_000
	rows := j.Next(beyondTheBuffer)
	testkit.Equal(t, strings.Count(rows, "|"), 15*beyondTheBuffer)
	j.Do("close")
}

func oneOfTwoCoordinatorsDies(t *testing.T, s stage) {
	remote.Failover{
		EngineType: "trino",
		Start:      func(tb testing.TB, address string) servers.Backend { return servers.StartTrino(tb, address) },
		WhichPort:  "SELECT node_id FROM system.runtime.nodes",
		Prepare:    []string{"USE tpch.sf1", "SET TIME ZONE 'Europe/Paris'", "PREPARE twice FROM SELECT 2 * ?"},
		Restored: map[string]string{
			"SELECT current_schema, current_timezone()": "sf1|Europe/Paris", "EXECUTE twice USING 21": "42",
		},
		Endless: trinoEndless,
	}.Play(t, s.client, s.trino)
}
