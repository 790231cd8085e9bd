//go:build interop

package integration

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/enginetest"
	"github.com/tailgate-sql/tailgate/engine/hive"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

const (
	sparkIncremental = "spark.sql.thriftServer.incrementalCollect"
	sparkSleep       = "SELECT java_method('java.lang.Thread', 'sleep', 600000L + id) AS nothing FROM range(1)"
	sparkEndless     = "SELECT id FROM range(0, 100000000, 1, 10000)"
)

type sparkStage struct {
	*server
	spark backend
	url   string
}

func TestInteropSpark(t *testing.T) {
	spark := startSpark(t, freeAddresses(t, 1)[0])
	enginekit.Open(t, enginekit.Use(t, hive.Factory, "backends: ["+spark.name+"]"), engine.SessionInfo{User: "ada"}).Run(
		"CREATE DATABASE shop", "CREATE TABLE shop.line_items (id INT, price DECIMAL(7,2) COMMENT 'net', tags ARRAY<STRING>, code VARCHAR(5)) USING parquet COMMENT 'sold'")
	for _, scenario := range []struct {
		name string
		play func(*testing.T, sparkStage)
	}{
		{"Contract", sparkContract},
		{"ValuesAreSparksOwn", valuesAreSparksOwn},
		{"NestedValuesAreJSON", sparksNestedValuesAreJSON},
		{"RandomValues", func(t *testing.T, s sparkStage) {
			valuesArriveExact(t, s.server, sparkDialect, 3, 12, "SET tailgate.engine=spark")
		}},
		{"EmbeddedValuesBesideSparks", embeddedValuesBesideSparks},
		{"HivesFunctions", func(t *testing.T, s sparkStage) { giveSparksAnswers(t, s.spark.name) }},
		{"SessionGoesUpstream", sessionGoesUpstream},
		{"LogsErrorsAndCancel", sparkLogsErrorsAndCancel},
		{"ClosedSessionIsOpenedAgain", aSessionThatSparkHasClosedIsOpenedAgain},
		{"LargeResult", sparkLargeResult},
		{"FrozenServer", func(t *testing.T, s sparkStage) {
			frozenBackendFailsTheQuery(t, "hive", s.spark, "SET "+sparkIncremental+"=true", sparkEndless)
		}},
		{"RollingRestart", rollingRestartFailsNoConnect},
		{"Policy", policyOnSpark},
		{"TLSAndPassword", sparkWithTLSAndPassword},
		{"OneOfTwoServersDies", oneOfTwoSparksDies},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			s, url := serveRemote(t, "spark", "type: hive, backends: ["+spark.name+"], properties: {spark.sql.session.timeZone: Asia/Tokyo}")
			scenario.play(t, sparkStage{server: s, spark: spark, url: url})
		})
	}
}

func sparkContract(t *testing.T, s sparkStage) {
	enginetest.Run(t, enginetest.Fixture{
		Start: func(t *testing.T) engine.Engine {
			return enginekit.Start(t, hive.Factory, "backends: ["+s.spark.name+"]")
		},
		Session:        engine.SessionInfo{User: "ada", Settings: map[string]string{sparkIncremental: "true"}},
		Count:          func(n int) string { return fmt.Sprintf("SELECT id FROM range(1, %d)", n+1) },
		Stalled:        sparkSleep,
		Invalid:        "SELECT * FROM missing",
		Slow:           "CACHE TABLE slow AS " + sparkSleep,
		FailsAfterRows: "SELECT if(id < 90000, id, raise_error('late')) FROM range(0, 100000, 1, 4)",
		Values: map[string]string{
			"SELECT true a, 9007199254740993 b, int(NULL) c, 'é😀' d, 1.50 e": `[{"a":true,"b":9007199254740993,"c":null,"d":"é😀","e":"1.50"}]`,
		},
		Table:        engine.TableName{Schema: "shop", Name: "line_items"},
		TableColumns: []string{"id", "price", "tags", "code"},
	})
}

func valuesAreSparksOwn(t *testing.T, s sparkStage) {
	values := []string{"true", "-128Y", "32767S", "1", "9223372036854775807", "float(0.1)", "float('NaN')", "double('-Infinity')", "1e20",
		"cast(0 AS decimal(38,18))", "cast(1e-8 AS decimal(20,10))", `'é😀\\'`, "cast('a' AS char(3))", "X'6162FF00'", "DATE '0001-01-01'",
		"TIMESTAMP '2024-02-29 01:02:03.12'", "TIMESTAMP_NTZ '9999-12-31 23:59:59.999999'", "timestamp_seconds(0)", "NULL",
		`array('a"b', NULL)`, "map(2, 'x', 1, 'y')", "named_struct('d', DATE '2024-02-29', 'b', X'6162')",
		"INTERVAL '1-2' YEAR TO MONTH", "INTERVAL '1 02:03:04.5' DAY TO SECOND", "make_interval(1, 2, 0, 3)"}
	for i, value := range values {
		values[i] = fmt.Sprintf("if(id %% 3 = %d, NULL, %s)", i%3, value)
	}
	query := "SELECT " + strings.Join(values, ", ") + " FROM range(20)"
	_, url := serveRemote(t, "spark", "type: hive, backends: ["+s.spark.name+"], nested_values: backend")
	const zone = "spark.sql.session.timeZone=Asia/Tokyo"
	direct, through := connectJDBC(t, "jdbc:hive2://"+s.spark.name+"/default?"+zone), connectJDBC(t, url+";"+zone)
	want := direct.all(query)
	testkit.Contains(t, want, `["a"b",null]`, "1970-01-01 09:00:00")
	testkit.Equal(t, through.all(query), want)
	testkit.Equal(t, through.ask("types"), regexp.MustCompile(`interval_\w+`).ReplaceAllString(direct.ask("types"), "string"))
}

func sparksNestedValuesAreJSON(t *testing.T, s sparkStage) {
	j := connectJDBC(t, s.url)
	wide := "named_struct(" + strings.Repeat("'x', 1, ", 30) + "'m', map(DATE '2024-02-29', 1))"
	for i := range 30 {
		wide = strings.Replace(wide, "'x'", fmt.Sprintf("'f%d'", i), 1)
	}
	for query, want := range map[string]string{
		"SELECT array(id) AS a, -id AS a FROM range(0, 4, 1, 4) ORDER BY id DESC; -- end": "[3]|-3\n[2]|-2\n[1]|-1\n[0]|0",
		"WITH w AS (SELECT map(1, 'a') m) SELECT /*+ COALESCE(1) */ m FROM w":             `{"1":"a"}`,
		`SELECT parse_json('{"a": [1]}'), array(INTERVAL 1 DAY)`:                          `{"a":[1]}|["INTERVAL '1' DAY"]`,
		"SELECT array(id), 10 DIV (id - 4) FROM range(0, 8, 1, 2) LIMIT 2 OFFSET 1":       "[1]|-3\n[2]|-5",
		"SELECT map(0.00000001BD, named_struct('2024', 1, 'naïve sum(x)', 2.5))":          `{"0.00000001":{"2024":1,"naïve sum(x)":2.5}}`,
		"SELECT map(DATE '2024-02-29', named_struct('a:b', 1))":                           `{2024-02-29:{"a:b":1}}`,
		"SELECT map(array(1), 2)": "{[1]:2}",
	} {
		testkit.Equal(t, j.all(query), want)
	}
	testkit.Contains(t, j.all("SELECT "+wide), `"f29":1,"m":{"2024-02-29":1}}`)
	testkit.Equal(t, j.ask("types"), "struct")
	testkit.Equal(t, j.all("EXECUTE IMMEDIATE 'SELECT array(1)'")+" "+j.ask("types"), "[1] string")
	testkit.Contains(t, j.execute("SELECT array(nope)"), "UNRESOLVED_COLUMN", "line 1 pos 13")
	testkit.Contains(t, s.sql("SET tailgate.engine=spark; SELECT 1 AS `a b`, array(2)"), "\na b,array(2)\n1,[2]\n")
}

// The embedded engine's values differ from Spark's only where docs/values.md says so.
func embeddedValuesBesideSparks(t *testing.T, s sparkStage) {
	spark, embedded := connectJDBC(t, "jdbc:hive2://"+s.spark.name+"/default"), connectJDBC(t, "jdbc:hive2://"+s.address+"/default")
	show := func(j *jdbc, value string) string { return j.all("SELECT "+value) + " " + j.ask("types") }
	for _, value := range []string{
		"true", "CAST(-128 AS TINYINT)", "CAST(1 AS SMALLINT)", "2147483647", "9223372036854775807", "CAST(0.1 AS FLOAT)", "CAST('NaN' AS FLOAT)",
		"CAST('-Infinity' AS DOUBLE)", "1e20", "CAST(0 AS DECIMAL(38,18))", "CAST('0.00000001' AS DECIMAL(20,10))", `'é😀\\'`, "unhex('6162FF00')",
		"DATE '0001-01-01'", "TIMESTAMP '9999-12-31 23:59:59.999999'", "TIMESTAMP '2024-02-29 01:02:03.120'", "NULL", "CAST('a' AS VARCHAR(3))",
		"array(1, NULL)", "map('k', 1.50)", "named_struct('a', 1, 'b', 'x', 'c', NULL)",
	} {
		testkit.Equal(t, show(embedded, value), show(spark, value))
	}
	for _, c := range [][3]string{
		{`array('a"b')`, `["a"b"] array`, `["a\"b"] array`},
		{"map(2, 'x', 1, 'y')", `{1:"y",2:"x"} map`, `{"2":"x","1":"y"} map`},
		{"array(DATE '2024-02-29')", "[2024-02-29] array", `["2024-02-29"] array`},
		{"array(unhex('6162'))", "[ab] array", `["YWI="] array`},
		{"array(CAST('NaN' AS DOUBLE))", "[NaN] array", `["NaN"] array`},
		{"INTERVAL 14 MONTHS", "1-2 interval_year_month", "1 year 2 months string"},
		{"INTERVAL 26 HOURS", "1 02:00:00.000000000 interval_day_time", "26:00:00 string"},
		{"sum(1)", "1 bigint", "1 decimal(38,0)"},
	} {
		testkit.Equal(t, [2]string{show(spark, c[0]), show(embedded, c[0])}, [2]string(c[1:]))
	}
}

func sessionGoesUpstream(t *testing.T, s sparkStage) {
	j := connectJDBC(t, "jdbc:hive2://"+s.address+"/shop?kyuubi.engine.type=SPARK_SQL;spark.sql.session.timeZone=Europe/Paris#day=monday")
	testkit.Equal(t, j.all("SELECT current_user(), current_database(), current_timezone(), '${day}'"), "ada|shop|Europe/Paris|monday")
	j.run("CREATE TEMPORARY VIEW mine AS SELECT 7", "SET tailgate.engine=local")
	testkit.Equal(t, j.all("SELECT current_catalog()"), "tailgate")
	j.run("SET tailgate.engine=spark")
	testkit.Equal(t, j.all("SELECT * FROM mine"), "7")

	testkit.Contains(t, j.listing("schemas"), "shop|")
	testkit.Contains(t, j.listing("tables", "sh_p"), "|shop|line_items|TABLE|sold|")
	testkit.Contains(t, j.listing("columns", `line\_items`), "|price|3|DECIMAL(7,2)|7|null|2|10|1|net|", "|tags|2003|ARRAY<STRING>|", "|code|12|VARCHAR(5)|5|")
	testkit.Equal(t, j.listing("keys", "line_items"), "")
	testkit.Contains(t, j.listing("functions", "array_ma%"), "|array_max|")
	testkit.Equal(t, j.listing("prepare", "SELECT ?", "x' OR 1=1 --"), "x' OR 1=1 --")
	testkit.Contains(t, j.ask("prepare", "SELECT 1 WHERE 'a' = ? AND 'b' = ?", `\`, " OR 1=1 --"), "ends with a backslash")
	testkit.Contains(t, j.ask("prepare", "SELECT 1 WHERE 'a' = ?", `\${x}' OR 1=1 --`), "for a variable")
	driversOwnCallsWork(t, j, "spark_catalog", "shop")
	testkit.Equal(t, j.all("SELECT current_timezone(), '${day}'"), "Europe/Paris|monday")

	j = connectJDBC(t, s.url+"#kyuubi.operation.incremental.collect=true;kyuubi.engine.session.initialize.sql=USE%20shop")
	testkit.Equal(t, j.all("SELECT current_database()")+" "+j.all("SET "+sparkIncremental), "shop "+sparkIncremental+"|true")
}

// Spark expires sessions too seldom to wait for, so the session is closed behind the engine's back.
func aSessionThatSparkHasClosedIsOpenedAgain(t *testing.T, s sparkStage) {
	var sent testkit.Output
	user := enginekit.Open(t, enginekit.Use(t, hive.Factory, "backends: ["+tap(t, s.spark.name, func(p []byte) { _, _ = sent.Write(p) })+"]"), engine.SessionInfo{User: "ada", Database: "shop"})
	user.Run("SET hivevar:day=1", "SET hivevar:name=t_${day}", "SET hivevar:day=2")
	// The first two fields of sixteen bytes on the wire are the session's handle.
	found := regexp.MustCompile(`\x0b\x00[\x01\x02]\x00\x00\x00\x10`).FindAllStringIndex(sent.String(), 2)
	handle := &tcli.THandleIdentifier{GUID: []byte(sent.String()[found[0][1]:][:16]), Secret: []byte(sent.String()[found[1][1]:][:16])}
	conn, err := thrift.Dial(t.Context(), thrift.Endpoint{Address: s.spark.name})
	testkit.Must(t, err)
	_, err = tcli.NewTCLIServiceClient(conn).CloseSession(t.Context(), &tcli.TCloseSessionReq{SessionHandle: &tcli.TSessionHandle{SessionId: handle}})
	testkit.Must(t, errors.Join(err, conn.Close()))

	testkit.Equal(t, user.Run("SELECT current_database(), '${name}', '${day}'"), "shop|t_1|2")
	testkit.Contains(t, user.Log.String(), "no longer has the session")
}

func sparkLogsErrorsAndCancel(t *testing.T, s sparkStage) {
	j := connectJDBC(t, s.url)
	testkit.Equal(t, j.all("SELECT count(*) FROM range(5)"), "5")
	testkit.Contains(t, j.ask("log"), "SparkExecuteStatementOperation")
	failure := j.execute("SELECT 1 / 0")
	testkit.Contains(t, failure, "state=22012", "[DIVIDE_BY_ZERO]")
	testkit.Equal(t, strings.Contains(failure, "\tat "), false)
	testkit.Contains(t, j.execute("SELECT * FROM nope"), "state=42P01")

	const started, killed = "Running task", "TaskKilled"
	before := s.spark.String()
	grown := func(text string) func() bool {
		return func() bool { return strings.Count(s.spark.String(), text) > strings.Count(before, text) }
	}
	s.awaitMetric("tailgate_running_operations", 0)
	j.send("execute", "1000", "0", sparkSleep)
	s.awaitMetric("tailgate_running_operations", 1)
	testkit.Eventually(t, "Spark runs the task", grown(started))
	j.send("interrupt")
	testkit.Contains(t, j.answer(), "cancelled")
	testkit.Eventually(t, "Spark has killed the task", grown(killed))
	testkit.Equal(t, j.all("SELECT 1"), "1")
}

func sparkLargeResult(t *testing.T, s sparkStage) {
	const count = 100_000
	var results []string
	for _, url := range []string{"jdbc:hive2://" + s.spark.name + "/default", s.url} {
		j, started := connectJDBC(t, url), time.Now()
		results = append(results, j.all(fmt.Sprintf("SELECT id, lpad(id, 20, 'x') FROM range(%d)", count)))
		t.Logf("%d rows in %s from %s", count, time.Since(started).Round(10*time.Millisecond), url)
	}
	testkit.Equal(t, strings.Count(results[1], "\n"), count-1)
	testkit.Equal(t, results[1], results[0])
}

func oneOfTwoSparksDies(t *testing.T, s sparkStage) {
	failover{
		engineType: "hive",
		start:      startSpark,
		whichPort:  "SET spark.interop.port",
		prepare: []string{"SET " + sparkIncremental + "=true", "SET TIME ZONE 'Europe/Paris'", "CREATE DATABASE shop", "USE shop",
			"CREATE TEMPORARY VIEW mine AS SELECT 1"},
		restored: map[string]string{"SELECT current_database(), current_timezone()": "shop|Europe/Paris", "SET " + sparkIncremental: sparkIncremental + "|true"},
		endless:  sparkEndless,
		lost:     []string{"TEMPORARY VIEW mine"},
	}.play(t, s.spark)
}
