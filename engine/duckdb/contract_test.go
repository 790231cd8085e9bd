package duckdb

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/enginetest"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func startWith(configuration string, script ...string) func(*testing.T) engine.Engine {
	return func(t *testing.T) engine.Engine {
		e := startEngine(t, testSpec(t, configuration))
		session, err := e.Open(t.Context(), engine.SessionInfo{})
		testkit.Must(t, err)
		(&user{t: t, session: session}).run(script...)
		testkit.Must(t, session.Close(t.Context()))
		return e
	}
}

func TestContractOnTables(t *testing.T) {
	const plainValues = "SELECT true a, 1::TINYINT b, 9007199254740993 c, 0.5::DOUBLE d, 'é' e, NULL::INT f"
	const richValues = "SELECT 1.25 a, DATE '2024-02-29' b, 'ab'::BLOB c, [1, NULL] d, {x: 'y'} e"
	enginetest.Run(t, enginetest.Fixture{
		CheckMemory: true,

		Start:          startWith("", "CREATE TABLE my_table (b INT, a STRING)"),
		Count:          func(n int) string { return fmt.Sprintf("SELECT * FROM range(1, %d + 1)", n) },
		Stalled:        "SELECT * FROM range(1000000000000) WHERE hash(range) = 1 OR range < 100000",
		Invalid:        "SELEC 1",
		Slow:           "SELECT sum(hash(range)) FROM range(1000000000000)",
		Endless:        "SELECT * FROM demo.ticks",
		FailsAfterRows: "SELECT if(range < 1000000, range, error('late')) FROM range(2000000)",
		Update:         "INSERT INTO my_table VALUES (1, 'x'), (2, NULL)",
		UpdateCount:    2,
		Values: map[string]string{
			plainValues: `[{"a":true,"b":1,"c":9007199254740993,"d":0.5,"e":"é","f":null}]`,
			richValues:  `[{"a":"1.25","b":"2024-02-29","c":"YWI=","d":[1,null],"e":{"x":"y"}}]`,
		},
		Table:        engine.TableName{Catalog: "tailgate", Schema: "default", Name: "my_table"},
		TableColumns: []string{"b", "a"},
	})
}

func TestContractOnStreams(t *testing.T) {
	cluster := kafkatest.StartFake(t)
	for _, topic := range []string{"numbers", "quiet", "broken"} {
		cluster.CreateTopic(t, topic, 3)
	}
	records := make([]*kgo.Record, 50_000)
	for i := range records {
		records[i] = &kgo.Record{Topic: "numbers", Partition: int32(i % 3), Value: fmt.Appendf(nil, `{"n":%d}`, i+1)}
	}
	cluster.ProduceRecords(t, records...)
	cluster.Produce(t, "broken", `{"n":1}`, "oops")
	// The producer's metadata refreshes start goroutines in the fake broker, which would look like the engine's leaks.
	cluster.Disconnect()
	enginetest.Run(t, enginetest.Fixture{
		CheckMemory: true,

		Start: startWith(brokerConfiguration(cluster.Broker),
			cluster.DDL("numbers", "numbers", "n INT", bounded), cluster.DDL("broken", "broken", "n INT")),
		Count:          func(n int) string { return fmt.Sprintf("SELECT n FROM numbers WHERE n <= %d", n) },
		Stalled:        "SELECT * FROM kafka.quiet",
		Invalid:        "SELECT count(*) FROM demo.ticks",
		Endless:        "SELECT * FROM kafka.numbers",
		FailsAfterRows: "SELECT * FROM broken",
		Table:          engine.TableName{Catalog: "tailgate", Schema: "kafka", Name: "quiet"},
		TableColumns:   []string{"partition", "offset", "timestamp", "key", "value"},
	})
}
