//go:build interop

package kafka

import (
	"os"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func jdbcOnTables(t *testing.T, s basicStage) {
	j := s.client.Connect(t, s.JDBCURL()+";auth=noSasl")
	j.Run("CREATE TABLE t (id INT, name STRING, price DECIMAL(6,2), seen TIMESTAMP, day DATE, f FLOAT, tags STRING[])")
	const row = "(1, 'O\\'Hara é', 1.5, '2024-02-29 01:02:03.12', '2024-02-29', 0.1, ['a'])"
	testkit.Equal(t, j.Execute("INSERT INTO t VALUES "+row), "updated 1")
	for parameter, want := range map[string]string{
		"O'Hara é":     `1|O'Hara é|1.50|2024-02-29 01:02:03.12|2024-02-29|0.1|["a"]|null` + "\nend",
		"x' OR 1=1 --": "end",
	} {
		j.Do("prepare", "SELECT *, NULL FROM t WHERE name = ?", parameter)
		testkit.Equal(t, j.Next(2), want)
	}
	j.Do("tables", "demo")
	testkit.Contains(t, j.Next(2), "tailgate|demo|ticks|TABLE")
	j.Do("columns", "t")
	testkit.Contains(t, j.Next(3), "|t|price|3|DECIMAL(6,2)|6|")
	j.Query("SELECT * FROM range(10000000000)")
	testkit.Equal(t, j.Next(2), "0\n1")
	testkit.Contains(t, j.Ask("execute", "1000", "1", "SELECT sum(hash(range)) FROM range(1000000000000)"),
		"error SQLTimeoutException")
}

func jdbcRewinds(t *testing.T, s basicStage) {
	const query = "SELECT range, repeat('x', 1000) FROM range(8000)"
	j := s.client.Connect(t, s.JDBCURL())
	small := j.All("SELECT * FROM range(3)")
	j.Do("rewind")
	testkit.Equal(t, j.Rest(), small)

	large := j.All(query)
	j.Do("rewind")
	testkit.Contains(t, j.Next(1), "Cannot rewind to row 1", "tailgate.result.rewind")

	j.Run("SET tailgate.result.spool=true")
	j.Query(query)
	s.AwaitMetric("tailgate_running_operations", 0)
	for range 2 {
		testkit.Equal(t, j.Rest(), large)
		j.Do("rewind")
	}
	testkit.Equal(t, s.Metric("tailgate_spill_bytes") > 8e6, true)
	j.Do("close")
	testkit.Equal(t, s.Metric("tailgate_spill_bytes"), 0)
}

func beelineOnTablesAndFiles(t *testing.T, s basicStage) {
	file := harness.WriteFile(t, s.files, "people.csv", "id,name\n1,Ada\n2,Grace\n")
	b := jdbc.Beeline(t, s.JDBCURL(), "--outputformat=csv2",
		"-e", "CREATE TABLE people AS SELECT * FROM '"+file+"'",
		"-e", "SELECT upper(name) AS `who` FROM people ORDER BY id", "-e", "!tables")
	testkit.Equal(t, b.Wait(t), 0)
	testkit.Contains(t, b.String(), "Connected to: Tailgate", "who\nADA\nGRACE\n", "tailgate,default,people,TABLE")
}

// beelineOnALiveTopic uses the flags that the README and the server's banner give.
func beelineOnALiveTopic(t *testing.T, s basicStage) {
	s.kafka.CreateTopic(t, "orders", 2)
	s.SQL("CREATE TABLE customers (id STRING, name STRING); " +
		"INSERT INTO customers VALUES ('c1', 'Ada'), ('c2', 'Grace');" +
		s.kafka.DDL("orders", "orders",
			"id BIGINT, customer STRING, amount DECIMAL(10,2), at_ts TIMESTAMP(3) METADATA FROM 'timestamp'"))
	b := jdbc.Beeline(t, s.JDBCURL()+"?tailgate.fetch.timeout=10s", "--incremental=true", "--incrementalBufferRows=1",
		"-e", "SELECT o.id, c.name FROM orders o JOIN customers c ON o.customer = c.id WHERE o.amount > 100")
	s.AwaitMetric("tailgate_active_fetches", 1)
	s.kafka.Produce(t, "orders", `{"id":1,"customer":"c2","amount":5}`, `{"id":2,"customer":"c1","amount":100.01}`)
	b.Await(t, `\| 2 +\| Ada`)
	testkit.Equal(t, strings.Contains(b.String(), "Grace"), false)
	s.kafka.Produce(t, "orders", `{"id":3,"customer":"c2","amount":250}`)
	b.Await(t, `\| 3 +\| Grace`)

	s.AwaitMetric("tailgate_active_fetches", 1)
	b.Signal(t, os.Interrupt)
	b.Await(t, `(?s)Interrupting.*Fetch timed out`)
	s.AwaitMetric("tailgate_running_operations", 0)
}
