//go:build interop

package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/enginetest"
	"github.com/tailgate-sql/tailgate/engine/trino"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	trinoSlow    = "SELECT count(n) FROM blackhole.default.never"
	trinoEndless = "SELECT * FROM tpch.sf1000.lineitem"
)

type trinoStage struct {
	*server
	trino backend
	url   string
	// watcher asks Trino about the queries of others.
	watcher *enginekit.User
}

func TestInteropTrino(t *testing.T) {
	addresses := freeAddresses(t, 2)
	https := trinoHTTPS{address: addresses[1], authority: testkit.NewAuthority(t)}
	coordinator := startTrinoWith(t, addresses[0], https.properties(t))
	watcher := enginekit.Open(t, enginekit.Use(t, trino.Factory, "backends: ["+coordinator.name+"]"), engine.SessionInfo{User: "watcher"})
	for name, delay := range map[string]string{"never": "10m", "late": "3s"} {
		watcher.Run("CREATE TABLE blackhole.default." + name + " (n BIGINT) WITH (split_count=1, pages_per_split=1, rows_per_page=1, page_processing_delay='" + delay + "')")
	}
	for _, scenario := range []struct {
		name string
		play func(*testing.T, trinoStage)
	}{
		{"Contract", trinoContract},
		{"Types", trinoTypes},
		{"RandomValues", func(t *testing.T, s trinoStage) {
			valuesArriveExact(t, s.server, trinoDialect, 3, 12, "SET tailgate.engine=trino")
		}},
		{"SessionAndCatalog", trinoSessionAndCatalog},
		{"Parameters", func(t *testing.T, s trinoStage) { parametersStayValues(t, connectJDBC(t, s.url)) }},
		{"CancelAndProgress", trinoCancelAndProgress},
		{"PagesAtTheClientsPace", trinoPagesAtTheClientsPace},
		{"Policy", policyOnTrino},
		{"TLSAndPassword", https.play},
		{"OneOfTwoCoordinatorsDies", oneOfTwoCoordinatorsDies},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			s, url := serveRemote(t, "trino", "type: trino, backends: ["+coordinator.name+"], catalog: tpch, schema: tiny, heartbeat: 2s")
			stage := trinoStage{server: s, trino: coordinator, url: url, watcher: watcher}
			scenario.play(t, stage)
			stage.awaitQueries(t, "state NOT IN ('FINISHED', 'FAILED') OR error_code = 'ABANDONED_QUERY'", 0)
		})
	}
}

// awaitQueries counts the queries of the user ada.
func (s trinoStage) awaitQueries(t *testing.T, condition string, want int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(want, " queries have ", condition), func() bool {
		return s.watcher.Run("SELECT count(*) FROM system.runtime.queries WHERE user = 'ada' AND ("+condition+")") == strconv.Itoa(want)
	})
}

func trinoContract(t *testing.T, s trinoStage) {
	enginetest.Run(t, enginetest.Fixture{
		Start: func(t *testing.T) engine.Engine {
			return enginekit.Start(t, trino.Factory, "backends: ["+s.trino.name+"]")
		},
		Session: engine.SessionInfo{User: "ada", Database: "tpch.tiny"},
		Count: func(n int) string {
			return fmt.Sprintf("SELECT n FROM (SELECT row_number() OVER () n FROM lineitem) WHERE n <= %d", n)
		},
		Stalled:        "SELECT orderkey FROM lineitem UNION ALL SELECT n FROM blackhole.default.never",
		Invalid:        "SELECT * FROM missing",
		Slow:           trinoSlow,
		FailsAfterRows: "SELECT orderkey FROM lineitem UNION ALL SELECT 1 / n FROM blackhole.default.late",
		Update:         "CREATE TABLE memory.default.nations AS SELECT * FROM nation",
		UpdateCount:    25,
		Values: map[string]string{
			"SELECT true a, 9007199254740993 b, CAST(NULL AS INT) c, 'é😀' d, 1.50 e": `[{"a":true,"b":9007199254740993,"c":null,"d":"é😀","e":"1.50"}]`,
		},
		Table:        engine.TableName{Catalog: "tpch", Schema: "tiny", Name: "region"},
		TableColumns: []string{"regionkey", "name", "comment"},
	})
}

func trinoTypes(t *testing.T, s trinoStage) {
	j := connectJDBC(t, s.url)
	j.run("SET TIME ZONE 'Europe/Paris'")
	expectValues(t, j, "IF(rand() > 2, %s)", []typedValue{
		// The session's zone has no such hour.
		{"TIMESTAMP '2024-03-31 02:30:00'", "timestamp", "2024-03-31 02:30:00.0"},
		{"TIMESTAMP '0001-01-01 01:02:03.123456789'", "timestamp", "0001-01-01 01:02:03.123456789"},
		{"TIMESTAMP '2024-02-29 01:02:03.123456789012'", "string", "2024-02-29 01:02:03.123456789012"},
		{"TIMESTAMP '2024-02-29 01:02:03.5 Asia/Tokyo'", "timestamp", "2024-02-28 17:02:03.5"},
		{"TIMESTAMP '2024-10-27 02:30:00 Europe/Paris'", "timestamp", "2024-10-27 02:30:00.0"},
		{"DATE '2024-02-29'", "date", "2024-02-29"},
		{"TIME '01:02:03.456789'", "string", "01:02:03.456789"},
		{"TIME '01:02:03 -08:00'", "string", "01:02:03-08:00"},
		{"INTERVAL '1-2' YEAR TO MONTH", "string", "1-2"},
		{"INTERVAL '1 02:03:04.5' DAY TO SECOND", "string", "1 02:03:04.500"},
		{"false", "boolean", "false"},
		{"TINYINT '-128'", "tinyint", "-128"},
		{"SMALLINT '32767'", "smallint", "32767"},
		{"2147483647", "int", "2147483647"},
		{"9223372036854775807", "bigint", "9223372036854775807"},
		{"REAL '0.1'", "float", "0.1"},
		{"nan()", "double", "NaN"},
		{"-infinity()", "double", "-Infinity"},
		{"-12345678901234567890.123456789012345678", "decimal(38,18)", "-12345678901234567890.123456789012345678"},
		{"'é😀'", "string", "é😀"},
		{"CAST('a' AS CHAR(2))", "string", "a "},
		{"x'00ff'", "binary", "00ff"},
		{`JSON '{"a":1}'`, "string", `{"a":1}`},
		{"UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "string", "12151fd2-7586-11e9-8f9e-2a86e4085a59"},
		{"IPADDRESS '::1'", "string", "::1"},
		{"NULL", "void", "null"},
		{"ARRAY[0.00000001, NULL]", "array", "[0.00000001,null]"},
		{`MAP(ARRAY[1], ARRAY[ARRAY['a"b']])`, "map", `{"1":["a\"b"]}`},
		{"ROW(nan(), CAST(ROW(x'ff') AS ROW(`a b` VARBINARY)))", "struct", `{"field0":"NaN","field1":{"a b":"/w=="}}`},
	}...)
	j.query("SELECT TIMESTAMP '2024-11-03 01:30:00 America/New_York'")
	testkit.Contains(t, j.next(1), "does not name one instant")
}

func trinoSessionAndCatalog(t *testing.T, s trinoStage) {
	j := connectJDBC(t, s.url+";trino.query_priority=3;spark.x=y")
	testkit.Equal(t, j.all("SELECT current_user, current_catalog, current_schema, (SELECT count(*) FROM orders);"), "ada|tpch|tiny|15000")
	j.run("SET query_max_run_time=1h", "SET SESSION query_max_cpu_time = '2h'", "PREPARE twice FROM SELECT 2 * ?", "USE sf1")
	testkit.Contains(t, j.all("SHOW SESSION LIKE 'query%'"), "query_priority|3|", "query_max_run_time|1h|", "query_max_cpu_time|2h|")
	j.run("RESET query_priority")
	testkit.Contains(t, j.all("SET query_priority"), "query_priority|1|")
	testkit.Equal(t, j.all("EXECUTE twice USING 21")+j.all("SELECT current_schema"), "42sf1")
	testkit.Contains(t, j.execute("USE `tiny数据`"), "Latin-1")
	testkit.Contains(t, j.execute("SET nope=1"), "Unknown session property nope")
	testkit.Contains(t, j.execute("SELECT * FROM nope"), "state=42704 code=46", "line 1:15")
	testkit.Contains(t, j.execute("SELECT 1 / 0"), "state=22012")
	j.run("START TRANSACTION", "SELECT 1", "COMMIT", "USE memory.default",
		"CREATE TABLE line_items (id INT, price DECIMAL(7,2) COMMENT 'net', parts ARRAY(ROW(a TIMESTAMP(3), b MAP(INT, VARCHAR))), code VARCHAR(5)) COMMENT 'sold'",
		"INSERT INTO line_items (id, code) VALUES (1, 'a')", "CREATE VIEW ids AS SELECT id FROM line_items")
	testkit.Contains(t, j.all("EXPLAIN ANALYZE INSERT INTO line_items (id, code) VALUES (2, 'b')"), "TableWriter")
	testkit.Equal(t, j.all("SELECT count(*) FROM ids"), "2")

	testkit.Contains(t, j.listing("schemas"), "tiny|tpch")
	testkit.Contains(t, j.listing("tables", "DEF%"), "memory|default|line_items|TABLE|sold|", "memory|default|ids|VIEW|")
	testkit.Contains(t, j.listing("columns", `line\_items`), "|id|4|INT|10|null|0|10|1|", "|price|3|DECIMAL(7,2)|7|null|2|10|1|net|",
		"|parts|2003|ARRAY<STRUCT<a:TIMESTAMP,b:MAP<INT,STRING>>>|", "|code|12|VARCHAR(5)|5|null|null|null|1|")
	testkit.Equal(t, j.listing("keys", "line_items"), "")
	driversOwnCallsWork(t, j, "memory", "default")
	testkit.Contains(t, j.all("SET query_max_run_time"), "query_max_run_time|100.00d|")
	testkit.Equal(t, strings.Count(j.listing("functions", "abs"), "|abs|"), 1)

	_, output := tailgate(t, "sql", s.address+"/;user=josé?tailgate.engine=trino", "-e", "SELECT current_user")
	testkit.Contains(t, output, "josé")
	for start, want := range map[string]string{
		"/sf1?": "tpch,sf1", "/memory/default?": "memory,default", "/nope?": "does not exist", "/nope.default?": "does not exist",
		"/default?kyuubi.session.engine.trino.connection.catalog=memory;": "memory,default",
		"/?trino.nope=1;": "Unknown session property",
	} {
		_, output := tailgate(t, "sql", s.address+start+"tailgate.engine=trino", "--format", "csv", "-e", "SELECT current_catalog, current_schema")
		testkit.Contains(t, output, want)
	}
}

func trinoCancelAndProgress(t *testing.T, s trinoStage) {
	j := connectJDBC(t, s.url)
	j.send("execute", "1000", "0", trinoSlow)
	s.awaitQueries(t, "state = 'RUNNING'", 1)
	j.send("interrupt")
	testkit.Contains(t, j.answer(), "cancelled")
	s.awaitQueries(t, "state = 'RUNNING'", 0)

	process := beeline(t, s.url, "-e", "SELECT count(n) AS answer FROM blackhole.default.late")
	process.Await(t, `(?s)Trino query .*STAGE.*Stage 0.*SPLITS: .*answer`)
	testkit.Equal(t, process.Wait(t), 0)
}

// The second query has no heartbeats and is the younger, so its being abandoned shows that the first is overdue.
func trinoPagesAtTheClientsPace(t *testing.T, s trinoStage) {
	j := connectJDBC(t, s.url)
	j.query(trinoEndless)
	j.next(1)
	testkit.Eventually(t, "the buffer is full", func() bool { return s.metric("tailgate_result_buffer_bytes") > 4<<20 })
	silent := enginekit.Open(t, enginekit.Use(t, trino.Factory, "{backends: ["+s.trino.name+"], heartbeat: 1h}"), engine.SessionInfo{User: "silent"})
	abandoned := silent.Start(trinoEndless)
	testkit.Eventually(t, "Trino abandons a query", func() bool {
		return s.watcher.Run("SELECT error_code FROM system.runtime.queries WHERE user = 'silent'") == "ABANDONED_QUERY"
	})
	_, err := enginekit.Drain(t.Context(), abandoned)
	testkit.Fails(t, err, "ABANDONED_QUERY")

	testkit.Equal(t, s.metric("tailgate_result_buffer_bytes") < 16<<20, true)
	const beyondTheBuffer = 60_000
	rows := j.next(beyondTheBuffer)
	testkit.Equal(t, strings.Count(rows, "|"), 15*beyondTheBuffer)
	j.ask("close")
}

func oneOfTwoCoordinatorsDies(t *testing.T, s trinoStage) {
	failover{
		engineType: "trino",
		start:      startTrino,
		whichPort:  "SELECT node_id FROM system.runtime.nodes",
		prepare:    []string{"USE tpch.sf1", "SET TIME ZONE 'Europe/Paris'", "PREPARE twice FROM SELECT 2 * ?"},
		restored:   map[string]string{"SELECT current_schema, current_timezone()": "sf1|Europe/Paris", "EXECUTE twice USING 21": "42"},
		endless:    trinoEndless,
	}.play(t, s.trino)
}
