package smoke

import (
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestTheDialectFollowsItsDefaultsAndOutlivesAWorker(t *testing.T) {
	t.Parallel()
	s := harness.ServeCapped(t, `
session: {dialect: native}
default_engine: local
engines:
  local: {type: duckdb, memory: 256MiB, dialect: spark}
  other: {type: duckdb, memory: 256MiB}
users: {bob: {dialect: hive}}
`)
	const power = "SELECT CAST(5 ^ 2 AS INT)"
	expect := func(client *thrift.Client, dialect string, answer int32, after ...string) {
		t.Helper()
		for _, sql := range after {
			mustSubmit(t, client, sql)
		}
		testkit.Equal(t, harness.FetchAll(t, mustSubmit(t, client, "SET tailgate.dialect"))[0][1], any(dialect))
		testkit.Equal(t, harness.FetchAll(t, mustSubmit(t, client, power)), [][]any{{answer}})
	}
	expect(connectAs(t, s, "bob"), "hive", 25)
	ada := connectAs(t, s, "ada")
	expect(ada, "spark", 7)
	expect(ada, "native", 25, "SET tailgate.engine=other")
	expect(ada, "hive", 25, "SET tailgate.dialect=hive", "SET tailgate.engine=local")
	expect(ada, "spark", 7, "RESET tailgate.dialect")
	expect(ada, "spark", 7, "SET tailgate.engine=other", "SET tailgate.dialect=spark")

	for _, worker := range harness.Workers(t, s.Process) {
		testkit.Must(t, syscall.Kill(worker.PID, syscall.SIGKILL))
	}
	testkit.Eventually(t, "the next worker answers", func() bool {
		_, err := submit(t, ada, power)
		return err == nil
	})
	expect(ada, "spark", 7)
}
