package duckdb

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// clockTimes lists the windows of a FROM clause as minutes and seconds.
func clockTimes(from string) string {
	return "SELECT strftime(window_start, '%M:%S'), strftime(window_end, '%M:%S') FROM " + from + " ORDER BY ALL"
}

func TestWindowsOfATable(t *testing.T) {
	u := newUser(t, "")
	u.run("CREATE TABLE t (n INT, ts TIMESTAMP, `at ts` TIMESTAMP, text STRING)",
		"INSERT INTO t VALUES (1, '2024-01-01 00:01:30', '2024-01-01 00:01:30', '')",
		"CREATE VIEW v AS FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE))")

	t.Run("spellings", func(*testing.T) {
		for _, from := range []string{
			"v",
			"TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE))",
			"table ( tumble ( table t -- a comment\n, descriptor ( TS ), interval '60' seconds ) ) AS w",
			"TUMBLE(TABLE default.`t`, DESCRIPTOR(`at ts`), INTERVAL 1 MINUTE) w",
			"TUMBLE(t, DESCRIPTOR(ts), INTERVAL '0.5 minutes 30 seconds')",
			"TUMBLE(DATA => TABLE t, `SIZE` => INTERVAL '1:00' MINUTE TO SECOND, TIMECOL => DESCRIPTOR(ts))",
			"TABLE(TUMBLE((SELECT ts FROM t WHERE n = 1), DESCRIPTOR(ts), INTERVAL '60' SECOND(2)))",
			"TABLE(TUMBLE(TABLE (SELECT ts FROM t), DESCRIPTOR(ts), INTERVAL '60000' MILLISECOND))",
			"TABLE(TUMBLE((TABLE t), DESCRIPTOR(ts), INTERVAL '1' MINUTE))",
			"(WITH c AS (FROM t) FROM TUMBLE(TABLE c, DESCRIPTOR(ts), INTERVAL '1' MINUTE))",
			"t, TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE) w JOIN t AS o ON o.n = w.n",
			"HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '1' MINUTE)",
			"TUMBLE((FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '5' SECOND)), " +
				"DESCRIPTOR(window_time), INTERVAL '1' MINUTE)",
		} {
			u.expect(clockTimes(from), "01:00|02:00")
		}
		u.expect("SELECT column_name FROM (DESCRIBE v)", "n ts at ts text window_start window_end window_time")
	})

	t.Run("lengths", func(*testing.T) {
		for call, want := range map[string]string{
			"TUMBLE(%s, INTERVAL '1' MINUTE, INTERVAL '40' SECOND)":                   "00:40|01:40",
			"TUMBLE(%s, INTERVAL '1' MINUTE, INTERVAL '-30' SECOND)":                  "01:30|02:30",
			"TUMBLE(%s, INTERVAL '1' MINUTE, INTERVAL -'130' SECOND)":                 "00:50|01:50",
			"HOP(%s, INTERVAL '30' SECOND, INTERVAL '1.5' MINUTE)":                    "00:30|02:00 01:00|02:30 01:30|03:00",
			"HOP(%s, INTERVAL '40' SECOND, INTERVAL '1' MINUTE)":                      "00:40|01:40 01:20|02:20",
			"HOP(%s, INTERVAL '1' MINUTE, INTERVAL '2' MINUTE, INTERVAL '10' SECOND)": "00:10|02:10 01:10|03:10",
			"HOP(%s, INTERVAL '1' MINUTE, INTERVAL '30' SECOND)":                      "",
		} {
			u.expect(clockTimes(fmt.Sprintf(call, "TABLE t, DESCRIPTOR(ts)")), want)
		}
	})

	t.Run("types", func(*testing.T) {
		u.run("SET TimeZone=Asia/Kolkata")
		const query = "SELECT window_start::STRING, window_time::STRING, typeof(window_end) " +
			"FROM TUMBLE((SELECT %s AS ts), DESCRIPTOR(ts), INTERVAL %s)"
		for _, c := range [][3]string{
			{"TIMESTAMP '1969-12-31 23:59:59.9995'", "'0.25' SECOND", "1969-12-31 23:59:59.75|1969-12-31 23:59:59.999"},
			{"TIMESTAMP '2024-01-01 12:00:00'", "'1' WEEK", "2023-12-28 00:00:00|2024-01-03 23:59:59.999"},
			{"TIMESTAMPTZ '2024-01-01 20:00:00+00'", "'1' DAY", "2024-01-02 00:00:00|2024-01-02 23:59:59.999+05:30"},
			{"'2024-01-01 23:59:59.9999999'::TIMESTAMP_NS", "'1' DAY", "2024-01-01 00:00:00|2024-01-01 23:59:59.999"},
			{"'2024-01-01 12:00:00'::TIMESTAMP_S", "'1' DAY", "2024-01-01 00:00:00|2024-01-01 23:59:59.999"},
			{"'2024-01-01 12:00:00'::TIMESTAMP_MS", "'1' DAY", "2024-01-01 00:00:00|2024-01-01 23:59:59.999"},
			{"DATE '2024-01-01'", "'1' DAY", "2024-01-01 00:00:00|2024-01-01 23:59:59.999"},
			{"NULL::TIMESTAMP", "'1' DAY", "(null)|(null)"},
		} {
			u.expect(fmt.Sprintf(query, c[0], c[1]), c[2]+"|TIMESTAMP")
		}
		u.expect(clockTimes("HOP((SELECT NULL::TIMESTAMP AS ts), DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '1' DAY)"),
			"(null)|(null)")
	})

	t.Run("refusals", func(*testing.T) {
		for call, want := range map[string]string{
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MONTH)":                       "months or years",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1-2' YEAR TO MONTH)":             "months or years",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0' DAY)":                         "size of TUMBLE must be more than",
			"HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '-1' DAY, INTERVAL '1' DAY)":         "slide of HOP must be more than",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0.0001' SECOND)":                 "whole number of milliseconds",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '99999999999' DAY)":               "at most 36500 days",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), 60)":                                       "must be a literal",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY * 2)":                     "must be one literal",
			"HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '1' DAY)":       "86400 windows, and the limit is",
			"HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY)":                            "SIZE is missing",
			"TUMBLE(TABLE t, DESCRIPTOR(ts), GAP => INTERVAL '1' DAY)":                  "no parameter GAP",
			"TUMBLE(TABLE t, ts, INTERVAL '1' DAY)":                                     "must be DESCRIPTOR()",
			"TUMBLE(TABLE t PARTITION BY n, DESCRIPTOR(ts), INTERVAL '1' DAY)":          "its table must be",
			"TUMBLE(TABLE t, DESCRIPTOR(n), INTERVAL '1' DAY)":                          "must be a TIMESTAMP",
			"TUMBLE(TABLE t, DESCRIPTOR(text), INTERVAL '1' DAY)":                       "must be a TIMESTAMP",
			"TUMBLE(TABLE t, DESCRIPTOR(nope), INTERVAL '1' DAY)":                       "nope",
			"CUMULATE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '1' DAY)":    "CUMULATE windows",
			"TABLE(SESSION(TABLE t PARTITION BY n, DESCRIPTOR(ts), INTERVAL '1' HOUR))": "SESSION windows",
			"t, TUMBLE((SELECT 1), DESCRIPTOR(ts), INTERVAL '1' DAY)":                   "ts",
			"t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)":                                   "in the FROM clause, as in",
			"tumble(t, ts, INTERVAL '1' DAY)":                                           "in the FROM clause, as in",
		} {
			u.expectError("SELECT count(*) FROM "+call, want)
		}
	})

	t.Run("macros of the same names", func(*testing.T) {
		u.run("CREATE MACRO tumble(a, b) AS a + b", "CREATE MACRO hop(a) AS TABLE SELECT a AS x")
		u.expect("SELECT tumble(x, (1)) FROM hop(2) GROUP BY tumble(x, (1))", "3")
		u.expect(clockTimes("TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"), "01:00|02:00")
	})
}

func TestAViewOfWindowsOutlivesTheServer(t *testing.T) {
	spec := testSpec(t, "")
	first := startEngine(t, spec)
	u := (&user{t: t, engine: first, spec: spec}).another()
	u.run("CREATE VIEW v AS FROM HOP((SELECT TIMESTAMPTZ '2024-01-01 00:01:30' AS ts), DESCRIPTOR(ts), " +
		"INTERVAL '1' MINUTE, INTERVAL '2' MINUTE, INTERVAL '-10' SECOND)")
	u.leave()
	testkit.Must(t, first.Close(context.Background()))
	userOf(t, spec).expect(clockTimes("v"), "00:50|02:50 59:50|01:50")
}

func TestWindowsOfStreams(t *testing.T) {
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	produce := func(second int64) {
		cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Timestamp: time.Unix(second, 0), Value: []byte(`{"n":1}`)})
	}
	produce(61)
	produce(62)
	const minutes = "DESCRIPTOR(`timestamp`), INTERVAL '1' MINUTE"
	const counts = "SELECT minute(window_start), count(*) FROM TABLE(TUMBLE(TABLE %s, " + minutes + ")) GROUP BY ALL"
	u.expect(fmt.Sprintf(counts, "kafka.t"), "1|2")
	u.expect(fmt.Sprintf(counts, "kafka.t "+boundedHint), "1|2")

	followed := u.open("SELECT `offset`, minute(window_end) FROM HOP(TABLE kafka.t, " + minutes + ", INTERVAL '2' MINUTE)")
	u.expectNext(followed, "0|3 0|2 1|3 1|2")
	produce(120)
	u.expectNext(followed, "2|4 2|3")

	// The declaration is of no use to a live window, but these queries do not ask for it.
	u.run(cluster.DDL("s", "t", "n INT, pt AS PROCTIME(), WATERMARK FOR nope AS nonsense()"))
	u.expect("SELECT n, pt::TIMESTAMP >= window_start AND pt::TIMESTAMP < window_end "+
		"FROM TUMBLE(TABLE s, DESCRIPTOR(pt), INTERVAL '1' SECOND) LIMIT 1", "1|true")
	u.expect("SELECT id, window_start = date_trunc('second', ts) "+
		"FROM TUMBLE(TABLE demo.ticks, DESCRIPTOR(ts), INTERVAL '1' SECOND) LIMIT 1", "1|true")
}
