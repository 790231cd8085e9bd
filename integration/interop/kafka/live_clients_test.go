//go:build interop

package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const totalsQuery = "SELECT customer, count(*) AS n, sum(amount) AS total FROM purchases GROUP BY customer"

// declarePurchases makes a topic, and the table purchases on it. buy writes so many purchases of 1.50 at once.
func declarePurchases(t *testing.T, s basicStage, topic string) (buy func(customer string, times int)) {
	s.kafka.CreateTopic(t, topic, 2)
	s.SQL(s.kafka.DDL("purchases", topic, "customer STRING, amount DECIMAL(10,2)"))
	return func(customer string, times int) {
		purchase := fmt.Sprintf(`{"customer":%q,"amount":1.5}`, customer)
		s.kafka.Produce(t, topic, slices.Repeat([]string{purchase}, times)...)
	}
}

// runWithPyHive returns the rows of the statements as comma-separated values.
func runWithPyHive(t *testing.T, server *harness.Server, statements ...string) string {
	python := harness.Command(t, "python3", harness.Testdata(t, "run_with_pyhive.py"), server.Address)
	python.Args = append(python.Args, statements...)
	harness.WithEnv(python, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CLIENTS"))
	code, output := harness.Finish(t, python)
	testkit.Equal(t, code, 0)
	return output
}

func clientsOnALiveAggregate(t *testing.T, s basicStage) {
	buy := declarePurchases(t, s, "live_purchases")
	buy("ada", 5000)
	j := s.client.Connect(t, s.JDBCURL()+"?tailgate.fetch.timeout=60s")
	j.Query(totalsQuery + " HAVING count(*) < 6000 EMIT CHANGES")
	testkit.Equal(t, j.Ask("types"), "string string bigint decimal(38,2)")
	testkit.Equal(t, j.Next(1), "+I|ada|5000|7500.00")

	// What happens while the client does not fetch is one change.
	for range 20 {
		buy("ada", 10)
	}
	testkit.Equal(t, j.Next(2), "-U|ada|5000|7500.00\n+U|ada|5200|7800.00")
	buy("grace", 1)
	testkit.Equal(t, j.Next(1), "+I|grace|1|1.50")
	buy("ada", 800)
	testkit.Equal(t, j.Next(1), "-D|ada|5200|7800.00")
	j.Do("close")

	beeline := jdbc.Beeline(t, s.JDBCURL(), "--incremental=true", "--outputformat=csv2", "-e", totalsQuery+" EMIT CHANGES")
	beeline.Await(t, `op,customer,n,total\n(\+I,ada,6000,9000.00\n|\+I,grace,1,1.50\n){2}`)
	buy("grace", 1)
	beeline.Await(t, `-U,grace,1,1.50\n\+U,grace,2,3.00\n`)
	beeline.Kill()
	s.AwaitMetric("tailgate_running_operations", 0)
}

func clientsOnAMaterializedView(t *testing.T, s basicStage) {
	const read = "SELECT * FROM totals ORDER BY customer"
	buy := declarePurchases(t, s, "kept_purchases")
	buy("ada", 5000)
	j := s.client.Connect(t, s.JDBCURL())
	j.Run("CREATE MATERIALIZED VIEW totals AS " + totalsQuery)
	testkit.Contains(t, j.Listing("tables", "default"), "tailgate|default|totals|TABLE")
	testkit.Contains(t, j.Listing("columns", "totals"),
		"|totals|customer|12|STRING|", "|totals|n|-5|BIGINT|", "|totals|total|3|DECIMAL(38,2)|")

	buy("grace", 2)
	testkit.Eventually(t, "the view has the purchases", func() bool {
		return j.All(read) == "ada|5000|7500.00\ngrace|2|3.00"
	})
	testkit.Contains(t, runWithPyHive(t, s.Server, read, "SHOW MATERIALIZED VIEWS"),
		"ada,5000,7500.00\ngrace,2,3.00\n", "totals,default,ada,running,")

	j.Run("DROP MATERIALIZED VIEW totals")
	testkit.Equal(t, j.Listing("columns", "totals"), "")
}
