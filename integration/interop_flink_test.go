//go:build interop

package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/enginetest"
	"github.com/tailgate-sql/tailgate/engine/flink"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	ticksDDL = "CREATE TABLE ticks (id BIGINT) WITH ('connector'='datagen', 'rows-per-second'='20')"
	sinkDDL  = "CREATE TABLE sink (id BIGINT) WITH ('connector'='blackhole')"
)

func numbersDDL(count, perSecond int) string {
	return fmt.Sprintf("CREATE TABLE numbers (n INT) WITH ('connector'='datagen', 'rows-per-second'='%d', 'number-of-rows'='%d', "+
		"'fields.n.kind'='sequence', 'fields.n.start'='1', 'fields.n.end'='%[2]d')", perSecond, count)
}

type flinkStage struct {
	*server
	flinkCluster
	kafka   *kafkatest.Cluster
	gateway backend
	url     string
}

func TestInteropFlink(t *testing.T) {
	kafka, cluster := startKafka(t), startFlink(t)
	gateway := cluster.startGateway(t, freeAddresses(t, 1)[0])
	for _, scenario := range []struct {
		name string
		play func(*testing.T, flinkStage)
	}{
		{"Contract", flinkContract},
		{"SameTableOnBothEngines", sameTableOnBothEngines},
		{"EachEngineReadsWhatTheOtherWrote", eachEngineReadsWhatTheOtherWrote},
		{"WindowsAndChangelogs", windowsAndChangelogs},
		{"EmptyTopicTimesOutAndResumes", flinkEmptyTopicTimesOutAndResumes},
		{"EveryWayOfStoppingEndsTheJob", everyWayOfStoppingEndsTheJob},
		{"SIGTERMEndsTheStreamAndItsJob", sigtermEndsTheStreamAndItsJob},
		{"CancelWhileSubmittingEndsTheJob", cancelWhileSubmittingEndsTheJob},
		{"InsertLeavesItsJobRunning", insertLeavesItsJobRunning},
		{"Types", flinkTypes},
		{"RandomValues", func(t *testing.T, s flinkStage) {
			valuesArriveExact(t, s.server, flinkDialect, 2, 12, "SET tailgate.engine=flink")
		}},
		{"SettingsCatalogAndErrors", flinkSettingsCatalogAndErrors},
		{"Parameters", func(t *testing.T, s flinkStage) { parametersStayValues(t, connectJDBC(t, s.url)) }},
		{"LostRepliesLoseNoRow", lostRepliesLoseNoRow},
		{"HeartbeatsKeepASession", heartbeatsKeepASession},
		{"FrozenGateway", func(t *testing.T, s flinkStage) {
			frozenBackendFailsTheQuery(t, "flink", s.gateway, ticksDDL, "SELECT * FROM ticks")
		}},
		{"Policy", policyOnFlink},
		{"MutualTLS", flinkWithMutualTLS},
		{"OneOfTwoGatewaysDies", oneOfTwoGatewaysDies},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			s, url := serveRemote(t, "flink", "type: flink, backends: ["+gateway.name+"]", "--kafka", kafka.Broker)
			scenario.play(t, flinkStage{server: s, flinkCluster: cluster, kafka: kafka, gateway: gateway, url: url})
			cluster.awaitNoJob(t)
		})
	}
}

// withTables declares tables in each session, since Flink's default catalog is the session's own.
type withTables struct {
	engine.Engine
	ddl []string
}

func (e withTables) Open(ctx context.Context, info engine.SessionInfo) (engine.Session, error) {
	session, err := e.Engine.Open(ctx, info)
	for i := 0; err == nil && i < len(e.ddl); i++ {
		var result engine.Result
		if result, err = session.Execute(ctx, engine.Request{SQL: e.ddl[i], Log: func(string) {}}); err == nil {
			err = result.Close(ctx)
		}
	}
	return session, err
}

func (e withTables) CheckHealth(ctx context.Context) error {
	return e.Engine.(engine.HealthChecker).CheckHealth(ctx)
}

func flinkContract(t *testing.T, s flinkStage) {
	s.kafka.CreateTopic(t, "quiet", 1)
	enginetest.Run(t, enginetest.Fixture{
		Start: func(t *testing.T) engine.Engine {
			return withTables{enginekit.Start(t, flink.Factory, "backends: ["+s.gateway.name+"]"),
				[]string{ticksDDL, sinkDDL, numbersDDL(30, 10), s.kafka.DDL("quiet", "quiet", "a INT, b STRING")}}
		},
		Session: engine.SessionInfo{User: "ada", Database: "default", Settings: map[string]string{"flink.table.dml-sync": "true"}},
		Count: func(n int) string {
			return fmt.Sprintf("SELECT n FROM numbers /*+ OPTIONS('number-of-rows'='%d', 'fields.n.end'='%[1]d', 'rows-per-second'='1000000') */ WHERE n <= %d", max(n, 2), n)
		},
		Stalled:        "SELECT * FROM quiet",
		Invalid:        "SELECT * FROM missing",
		Slow:           "INSERT INTO sink SELECT * FROM ticks",
		Endless:        "SELECT * FROM ticks",
		FailsAfterRows: "SELECT CAST(IF(n < 30, '1', 'x') AS INT) FROM numbers",
		Update:         "CREATE DATABASE sales",
		Values: map[string]string{
			"SELECT TRUE a, 9007199254740993 b, CAST(NULL AS INT) c, 'é😀' d, CAST(100 AS DECIMAL(5,2)) e": `[{"a":true,"b":9007199254740993,"c":null,"d":"é😀","e":"100.00"}]`,
		},
		Table:        engine.TableName{Catalog: "default_catalog", Schema: "default_database", Name: "quiet"},
		TableColumns: []string{"a", "b"},
	})
}

func sameTableOnBothEngines(t *testing.T, s flinkStage) {
	s.kafka.CreateTopic(t, "orders", 1)
	s.kafka.Produce(t, "orders", `{"id":1,"customer":"c1","amount":100,"tags":["a\"b"]}`, `{"id":2,"amount":0.5}`)
	j := connectJDBC(t, "jdbc:hive2://"+s.address+"/default")
	var answers []string
	for _, name := range []string{"local", "flink"} {
		j.run("SET tailgate.engine="+name,
			s.kafka.DDL("orders", "orders", "id BIGINT, customer STRING, amount DECIMAL(10,2), tags ARRAY<STRING>, at_ts TIMESTAMP(3) METADATA FROM 'timestamp'"))
		answers = append(answers, j.all("SELECT * FROM orders LIMIT 2")+"\n"+j.ask("types"))
	}
	testkit.Equal(t, answers[1], answers[0])
	testkit.Contains(t, answers[1], `1|c1|100.00|["a\"b"]|20`, "2|null|0.50|null|20", "bigint string decimal(10,2) array timestamp")

	testkit.Equal(t, j.all("SELECT id + 1 FROM (SELECT * FROM orders FETCH FIRST 1 ROW ONLY)"), "2")

	j.run("SET tailgate.engine=local", "DROP TABLE orders", "SET kyuubi.engine.type=FLINK_SQL")
	j.query("SELECT id FROM orders")
	testkit.Equal(t, j.next(2), "1\n2")
	s.kafka.Produce(t, "orders", `{"id":3}`)
	testkit.Equal(t, j.next(1), "3")
	j.ask("close")
}

func eachEngineReadsWhatTheOtherWrote(t *testing.T, s flinkStage) {
	const values = ` VALUES (%d, 'a,"b" é', CAST('-12345678901234567890.12' AS DECIMAL(30,2)), DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.5', 1709208000500)`
	j := connectJDBC(t, "jdbc:hive2://"+s.address+"/default?tailgate.dialect=native")
	for _, format := range []string{"json", "csv"} {
		table := "as_" + format
		s.kafka.CreateTopic(t, table, 1)
		for id, name := range []string{"local", "flink"} {
			j.run("SET tailgate.engine="+name, s.kafka.Table(table, "id INT, note STRING, amount DECIMAL(30,2), d DATE, ts TIMESTAMP(3), millis BIGINT, twice AS id * 2, "+
				"stamped AS TO_TIMESTAMP_LTZ(millis, 3), seen AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND",
				"'connector'='kafka', 'topic'='"+table+"', 'key.format'='raw', 'key.fields'='id', 'value.fields-include'='EXCEPT_KEY', 'value.format'='"+format+"'"),
				"INSERT INTO "+table+fmt.Sprintf(values, id))
		}
		for _, name := range []string{"local", "flink"} {
			j.run("SET tailgate.engine=" + name)
			const rest = `|a,"b" é|-12345678901234567890.12|2024-02-29|2024-02-29 01:02:03.5|2024`
			testkit.Equal(t, j.all("SELECT twice, note, amount, d, ts, EXTRACT(YEAR FROM stamped) FROM "+table+" LIMIT 2"), "0"+rest+"\n2"+rest)
		}
	}
}

func windowsAndChangelogs(t *testing.T, s flinkStage) {
	s.kafka.CreateTopic(t, "clicks", 1)
	click := func(page string, second int) {
		s.kafka.Produce(t, "clicks", fmt.Sprintf(`{"page":%q,"ts":"2024-01-01 00:00:%02d"}`, page, second))
	}
	click("a", 1)
	click("a", 2)
	click("b", 11)
	j := connectJDBC(t, s.url)
	j.run(s.kafka.DDL("clicks", "clicks", "page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts", "'scan.startup.mode'='earliest-offset'"))

	j.query("SELECT window_start, count(*) FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end")
	testkit.Equal(t, j.next(1), "2024-01-01 00:00:00.0|2")
	click("b", 21)
	testkit.Equal(t, j.next(1), "2024-01-01 00:00:10.0|1")
	j.ask("close")

	j.query("SELECT page, count(*) FROM clicks GROUP BY page")
	testkit.Equal(t, j.next(4), "+I|a|1\n-U|a|1\n+U|a|2\n+I|b|1")
	j.ask("close")

	const bounded = "clicks /*+ OPTIONS('scan.bounded.mode'='latest-offset') */"
	testkit.Contains(t, j.all("SELECT n, count(*) FROM (SELECT count(*) n FROM "+bounded+" GROUP BY page) GROUP BY n"), "+I|1|1\n-D|1|1\n+I|2|1")
	j.run("SET execution.runtime-mode=batch")
	testkit.Equal(t, j.all("SELECT page, count(*) FROM "+bounded+" GROUP BY page ORDER BY page"), "a|2\nb|2")
}

func flinkEmptyTopicTimesOutAndResumes(t *testing.T, s flinkStage) {
	s.kafka.CreateTopic(t, "empty", 1)
	j := connectJDBC(t, s.url+";kyuubi.session.engine.flink.fetch.timeout=PT3S")
	j.run(s.kafka.DDL("events", "empty", "id INT"))
	j.query("SELECT * FROM events")
	for id := range 2 {
		testkit.Contains(t, j.next(1), "state=HYT00 code=50001 cause=java.sql.SQLTimeoutException Fetch timed out")
		s.kafka.Produce(t, "empty", fmt.Sprintf(`{"id":%d}`, id))
		var row string
		testkit.Eventually(t, "the row arrives", func() bool { row = j.next(1); return !strings.Contains(row, "HYT00") })
		testkit.Equal(t, row, fmt.Sprint(id))
	}
	j.ask("close")
}

func everyWayOfStoppingEndsTheJob(t *testing.T, s flinkStage) {
	j := connectJDBC(t, s.url)
	j.run(ticksDDL)
	for _, stop := range []func(){
		func() { j.send("cancel"); testkit.Contains(t, j.next(1<<30), "cancelled") },
		func() { j.ask("close") },
		func() { s.cancel(t, s.jobs(t)[0]); testkit.Contains(t, j.next(1<<30), "state=HY008") },
		j.Kill,
	} {
		j.query("SELECT * FROM ticks")
		j.next(2)
		testkit.Equal(t, len(s.jobs(t)), 1)
		stop()
		s.awaitNoJob(t)
	}

	j = connectJDBC(t, s.url+";tailgate.result.max_rows=3")
	j.run(ticksDDL)
	testkit.Equal(t, strings.Count(j.all("SELECT * FROM ticks"), "\n"), 2)
	s.awaitNoJob(t)
	testkit.Contains(t, j.ask("log"), "Flink job ", "cut at 3 rows")
	testkit.Contains(t, j.ask("execute", "1", "2", "SELECT * FROM ticks WHERE id = 0")+j.next(1), "Query timed out")
}

// The cancels come at steps across the time that Flink takes to plan and submit a job.
func cancelWhileSubmittingEndsTheJob(t *testing.T, s flinkStage) {
	user := enginekit.Open(t, enginekit.Use(t, flink.Factory, "backends: ["+s.gateway.name+"]"), engine.SessionInfo{})
	user.Run(ticksDDL)
	cancelled := 0
	for step := range 12 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+step*step*2)*time.Millisecond)
		result, err := user.Execute(ctx, user.Request("SELECT * FROM ticks"))
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			cancelled++
			continue
		}
		testkit.Must(t, err)
		testkit.Must(t, result.Close(t.Context()))
	}
	testkit.Equal(t, cancelled > 0, true)
	s.awaitNoJob(t)
}

func insertLeavesItsJobRunning(t *testing.T, s flinkStage) {
	s.kafka.CreateTopic(t, "copies", 1)
	j := connectJDBC(t, s.url)
	testkit.Equal(t, j.execute(ticksDDL), "updated 0")
	j.run(s.kafka.DDL("copies", "copies", "id BIGINT"))
	job := j.all("INSERT INTO copies SELECT * FROM ticks")
	j.ask("close")
	j.Kill()
	s.awaitMetric("tailgate_connections", 0)

	testkit.Equal(t, strings.Count(s.sql("SELECT value FROM kafka.copies LIMIT 40"), "id"), 40)
	testkit.Equal(t, s.jobs(t), []string{job})
	s.sql("SET tailgate.engine=flink; STOP JOB '" + job + "'")
}

func flinkTypes(t *testing.T, s flinkStage) {
	const nullOf = "CASE WHEN RAND() > 2 THEN %s END"
	j := connectJDBC(t, s.url+";flink.table.local-time-zone=Asia/Tokyo")
	inBothFormats := []typedValue{
		{"TRUE", "boolean", "true"},
		{"CAST(-128 AS TINYINT)", "tinyint", "-128"},
		{"CAST(32767 AS SMALLINT)", "smallint", "32767"},
		{"-2147483647", "int", "-2147483647"},
		{"9223372036854775807", "bigint", "9223372036854775807"},
		{"CAST(0.1 AS FLOAT)", "float", "0.1"},
		{"CAST('-Infinity' AS DOUBLE)", "double", "-Infinity"},
		{"CAST('NaN' AS DOUBLE)", "double", "NaN"},
		{"CAST(100 AS DECIMAL(18,2))", "decimal(18,2)", "100.00"},
		{"CAST('-12345678901234567890.123456789012345678' AS DECIMAL(38,18))", "decimal(38,18)", "-12345678901234567890.123456789012345678"},
		{"'é😀 \"NULL\"'", "string", `é😀 "NULL"`},
		{"x'00ff'", "binary", "00ff"},
		{"DATE '2024-02-29'", "date", "2024-02-29"},
		{"TIME '01:02:03'", "string", "01:02:03"},
		{"TIMESTAMP '0001-01-01 01:02:03.123456789'", "timestamp", "0001-01-01 01:02:03.123456789"},
		{"TO_TIMESTAMP_LTZ(120, 3)", "timestamp", "1970-01-01 09:00:00.12"},
		{"INTERVAL '1-2' YEAR TO MONTH", "string", "1-2"},
		{"INTERVAL -'1 02:03:04.5' DAY TO SECOND", "string", "-1 02:03:04.500"},
		{"ARRAY[CAST(0.00000001 AS DECIMAL(20,10)), NULL]", "array", "[0.0000000100,null]"},
		{"CAST(ROW(x'ff', ARRAY[TIMESTAMP '2024-02-29 00:00:00.5']) AS ROW<a BYTES, `b c` ARRAY<TIMESTAMP(3)>>)", "struct", `{"a":"/w==","b c":["2024-02-29 00:00:00.5"]}`},
	}
	expectValues(t, j, nullOf, append(inBothFormats,
		typedValue{"MAP['a\"', ARRAY['x, y']]", "map", `{"a\"":["x, y"]}`},
		typedValue{"CAST(ROW(TO_TIMESTAMP_LTZ(0, 3)) AS ROW<t TIMESTAMP_LTZ(3)>)", "struct", `{"t":"1970-01-01T00:00:00Z"}`})...)
	// Flink has no JSON for these, and sends the whole result as plain text.
	expectValues(t, j, nullOf, append(inBothFormats,
		typedValue{"MAP[1, MAP[DATE '2024-02-29', CAST(NULL AS INT)]]", "map", `{"1":{"2024-02-29":null}}`},
		typedValue{"MAP[CAST(NULL AS BOOLEAN), 1]", "map", `{"null":1}`},
		typedValue{"MAP[1, 'a, b']", "string", "{1=a, b}"})...)
	testkit.Equal(t, j.all(`SELECT PARSE_JSON('{"a":[1]}'), TRY_PARSE_JSON('{')`), `{"a":[1]}|null`)
	testkit.Equal(t, j.all("SELECT COLLECT(n), COLLECT(CAST(n AS STRING)) FROM (VALUES (7)) t (n)"), `+I|{"7":1}|{7=1}`)
	testkit.Equal(t, j.all("SELECT COLLECT(s) FROM (VALUES ('a')) t (s)"), `+I|{"a":1}`)
	testkit.Contains(t, j.execute("SELECT OBJECT_OF('some.Class', 'a', 1)"), "state=0A000", "Cast it")
}

func flinkSettingsCatalogAndErrors(t *testing.T, s flinkStage) {
	j := connectJDBC(t, s.url)
	j.run("SET 'pipeline.name' = 'it''s'", "SET flink.a.b=http://c")
	testkit.Equal(t, j.all("SET pipeline.name")+" "+j.all("SET a.b"), "pipeline.name|it's a.b|http://c")
	j.run("SET table.local-time-zone=nowhere", sinkDDL)
	testkit.Contains(t, j.execute("SELECT 1"), "Invalid time zone")
	j.run("RESET table.local-time-zone", "RESET a.b", "USE `default`", "CREATE DATABASE shop", "USE shop",
		"CREATE TABLE items (id INT, price DECIMAL(7,2) COMMENT 'net', parts ARRAY<ROW<`a b` TIMESTAMP_LTZ(3) NOT NULL, c MULTISET<INT>>>, "+
			"code VARCHAR(5), PRIMARY KEY (id) NOT ENFORCED) COMMENT 'it''s sold' WITH ('connector'='datagen')", "CREATE VIEW ids AS SELECT id FROM items")
	testkit.Equal(t, j.all("SET a.b"), "")
	testkit.Equal(t, j.listing("schemas"), "default_database|default_catalog\nshop|default_catalog")
	testkit.Contains(t, j.listing("tables", "sh%"), "default_catalog|shop|items|TABLE|it's sold|", "default_catalog|shop|ids|VIEW|")
	testkit.Contains(t, j.listing("columns", "items"), "|id|4|INT|10|null|0|10|0|", "|price|3|DECIMAL(7,2)|7|null|2|10|1|net|",
		"|parts|2003|ARRAY<STRUCT<a b:TIMESTAMP,c:MAP<INT,INT>>>|", "|code|12|VARCHAR(5)|5|")
	testkit.Equal(t, j.listing("keys", "items"), "default_catalog|shop|items|id|1|")
	testkit.Contains(t, j.listing("functions", "json_v%"), "|JSON_VALUE|")
	driversOwnCallsWork(t, j, "default_catalog", "shop")

	s.kafka.CreateTopic(t, "bad", 1)
	s.kafka.Produce(t, "bad", "not json")
	j.run(s.kafka.DDL("bad", "bad", "id INT"))
	for sql, want := range map[string][]string{
		"SELECT nope FROM items":     {"state=42000", "line 1, column 8", "Column 'nope' not found"},
		"SELECT * FROM nope":         {"state=42704", "Object 'nope' not found"},
		"SELECT 1 FROM FROM":         {"state=42601", "line 1, column 15"},
		"SET table.sql-dialect=hive": {"state=0A000", "tailgate.dialect"},
		"SELECT * FROM bad":          {"state=22000", "Unrecognized token 'not'", "Failed to deserialize JSON 'not json'"},
	} {
		failure := j.execute(sql)
		if failure == "result set" {
			failure = j.next(1)
		}
		testkit.Contains(t, failure, want...)
		testkit.Equal(t, len(failure) < 600, true)
	}
	code, output := tailgate(t, "sql", s.address+"/nope?tailgate.engine=flink", "-e", "SELECT 1")
	testkit.Equal(t, code, 1)
	testkit.Contains(t, output, "[nope] does not exist")
}

// A proxy lets Flink answer each fetch, and then spoils two answers in five.
func lostRepliesLoseNoRow(t *testing.T, s flinkStage) {
	target, err := url.Parse(s.gateway.name)
	testkit.Must(t, err)
	var fetches, spoiled atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn := fetches.Add(1) % 5
		if !strings.Contains(r.URL.Path, "/result/") || turn > 1 {
			forward.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, r)
		spoiled.Add(int64(strings.Count(answer.Body.String(), `"kind"`)))
		if turn == 0 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Length", fmt.Sprint(answer.Body.Len()))
		_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	}))
	defer proxy.Close()

	const count = 30_000
	_, url := serveRemote(t, "flink", "type: flink, backends: ["+proxy.URL+"]")
	j := connectJDBC(t, url)
	j.run(numbersDDL(count, count/5))
	rows := strings.Fields(j.all("SELECT n FROM numbers"))
	testkit.Equal(t, len(rows), count)
	for i, row := range rows {
		testkit.Equal(t, row, fmt.Sprint(i+1))
	}
	t.Logf("%d rows were in answers that got lost", spoiled.Load())
	testkit.Equal(t, spoiled.Load() > 100, true)
}

// The session without heartbeats is the younger, so its expiry shows that the other's is overdue.
func heartbeatsKeepASession(t *testing.T, s flinkStage) {
	gateway := s.startGateway(t, freeAddresses(t, 1)[0], "-Dsql-gateway.session.idle-timeout=4s", "-Dsql-gateway.session.check-interval=200ms")
	open := func(heartbeat string) *enginekit.User {
		user := enginekit.Open(t, enginekit.Use(t, flink.Factory, "{backends: ["+gateway.name+"], heartbeat: "+heartbeat+"}"), engine.SessionInfo{})
		user.Run(ticksDDL)
		return user
	}
	beating, silent := open("200ms"), open("1h")
	gateway.Await(t, "is expired")
	testkit.Equal(t, beating.Run("SHOW TABLES")+beating.Log.String(), "ticks")
	testkit.Equal(t, silent.Run("SHOW TABLES"), "")
	testkit.Contains(t, silent.Log.String(), "no longer has the session", "TABLE ticks")
}

func oneOfTwoGatewaysDies(t *testing.T, s flinkStage) {
	failover{
		engineType: "flink",
		start:      func(tb testing.TB, address string) backend { return s.startGateway(tb, address) },
		whichPort:  "SET sql-gateway.endpoint.rest.port",
		prepare:    []string{"SET pipeline.name=mine", "CREATE CATALOG extra WITH ('type'='generic_in_memory')", "CREATE DATABASE shop", "USE shop", ticksDDL},
		restored:   map[string]string{"SET pipeline.name": "pipeline.name|mine", "SHOW CURRENT DATABASE": "shop", "SHOW CATALOGS": "default_catalog\nextra"},
		endless:    "SELECT * FROM ticks",
		lost:       []string{"TABLE ticks", "of a lost query was stopped"},
		afterLoss:  func() { s.awaitNoJob(t) },
	}.play(t, s.gateway)
}
