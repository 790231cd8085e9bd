package smoke

import (
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestGohiveReadsTables(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	for _, auth := range []string{"NONE", "NOSASL"} {
		cursor := s.Gohive(auth, nil)
		for _, sql := range []string{
			"CREATE OR REPLACE TABLE t (b BOOLEAN, i INT, f DOUBLE, s STRING, d DECIMAL(5,2), ts TIMESTAMP)",
			`INSERT INTO t VALUES (true, 1, 0.5, 'it\'s', 1.5, '2024-02-29 01:02:03'), ` +
				`(NULL, NULL, NULL, NULL, NULL, NULL)`,
			"SELECT * FROM t",
		} {
			cursor.Execute(t.Context(), sql, auth == "NONE")
			testkit.Must(t, cursor.Err)
			cursor.WaitForCompletion(t.Context())
			testkit.Must(t, cursor.Err)
		}
		testkit.Equal(t, harness.GohiveRows(t, cursor, 10), []map[string]any{
			{"b": true, "i": int32(1), "f": 0.5, "s": "it's", "d": "1.50", "ts": "2024-02-29 01:02:03"},
			{"b": nil, "i": nil, "f": nil, "s": nil, "d": nil, "ts": nil},
		})
		cursor.Exec(t.Context(), "SELECT * FROM nope")
		testkit.Fails(t, cursor.Err, "nope does not exist")

		cursor.Exec(t.Context(), "SELECT repeat('x', 100000) AS s FROM range(400)")
		testkit.Equal(t, len(harness.GohiveRows(t, cursor, 1000)), 400)
	}
}

func TestGohiveResumesAStreamAfterTheFetchTimeout(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	cursor := s.Gohive("NONE", map[string]string{"kyuubi.session.engine.flink.fetch.timeout": "PT1S"})
	cursor.Exec(t.Context(), "SELECT `offset`, value FROM kafka.t")
	testkit.Must(t, cursor.Err)
	for offset := range int64(2) {
		cursor.HasMore(t.Context())
		testkit.Fails(t, cursor.Err, "ERROR_STATUS", "Fetch timed out")
		cluster.Produce(t, "t", fmt.Sprint("value", offset))
		testkit.Eventually(t, "a fetch succeeds", func() bool {
			return cursor.HasMore(t.Context()) && cursor.Err == nil
		})
		testkit.Equal(t, cursor.RowMap(t.Context()),
			map[string]any{"offset": offset, "value": fmt.Sprint("value", offset)})
	}
	cursor.Cancel()
	testkit.Must(t, cursor.Err)
}
