//go:build interop

package flink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func sameTableOnBothEngines(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "orders", 1)
	s.kafka.Produce(t, "orders", `{"id":1,"customer":"c1","amount":100,"tags":["a\"b"]}`, `{"id":2,"amount":0.5}`)
	j := s.client.Connect(t, s.JDBCURL())
	var answers []string
	for _, name := range []string{"local", "flink"} {
		j.Run("SET tailgate.engine="+name,
			s.kafka.DDL("orders", "orders",
				"id BIGINT, customer STRING, amount DECIMAL(10,2), tags ARRAY<STRING>, "+
					"at_ts TIMESTAMP(3) METADATA FROM 'timestamp'"))
		answers = append(answers, j.All("SELECT * FROM orders LIMIT 2")+"\n"+j.Ask("types"))
	}
	testkit.Equal(t, answers[1], answers[0])
	testkit.Contains(t, answers[1], `1|c1|100.00|["a\"b"]|20`, "2|null|0.50|null|20",
		"bigint string decimal(10,2) array timestamp")

	testkit.Equal(t, j.All("SELECT id + 1 FROM (SELECT * FROM orders FETCH FIRST 1 ROW ONLY)"), "2")

	j.Run("SET tailgate.engine=local", "DROP TABLE orders", "SET kyuubi.engine.type=FLINK_SQL")
	j.Query("SELECT id FROM orders")
	testkit.Equal(t, j.Next(2), "1\n2")
	s.kafka.Produce(t, "orders", `{"id":3}`)
	testkit.Equal(t, j.Next(1), "3")
	j.Do("close")
}

func eachEngineReadsWhatTheOtherWrote(t *testing.T, s stage) {
	const row = ` VALUES (%d, 'a,"b" é', CAST('-12345678901234567890.12' AS DECIMAL(30,2)), DATE '2024-02-29', ` +
		`TIMESTAMP '2024-02-29 01:02:03.5', 1709208000500)`
	j := s.client.Connect(t, s.JDBCURL()+"?tailgate.dialect=native")
	for _, format := range []string{"json", "csv"} {
		table := "as_" + format
		s.kafka.CreateTopic(t, table, 1)
		for id, name := range []string{"local", "flink"} {
			j.Run("SET tailgate.engine="+name, s.kafka.Table(table,
				"id INT, note STRING, amount DECIMAL(30,2), d DATE, ts TIMESTAMP(3), millis BIGINT, twice AS id * 2, "+
					"stamped AS TO_TIMESTAMP_LTZ(millis, 3), seen AS PROCTIME(), "+
					"WATERMARK FOR ts AS ts - INTERVAL '1' SECOND",
				"'connector'='kafka', 'topic'='"+table+"', 'key.format'='raw', 'key.fields'='id', "+
					"'value.fields-include'='EXCEPT_KEY', 'value.format'='"+format+"'"),
				"INSERT INTO "+table+fmt.Sprintf(row, id))
		}
		for _, name := range []string{"local", "flink"} {
			j.Run("SET tailgate.engine=" + name)
			const rest = `|a,"b" é|-12345678901234567890.12|2024-02-29|2024-02-29 01:02:03.5|2024`
			query := "SELECT twice, note, amount, d, ts, EXTRACT(YEAR FROM stamped) FROM " + table + " LIMIT 2"
			testkit.Equal(t, j.All(query), "0"+rest+"\n2"+rest)
		}
	}
}

func windowsAndChangelogs(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "clicks", 1)
	click := func(page string, second int) {
		s.kafka.Produce(t, "clicks", fmt.Sprintf(`{"page":%q,"ts":"2024-01-01 00:00:%02d"}`, page, second))
	}
	click("a", 1)
	click("a", 2)
	click("b", 11)
	j := s.client.Connect(t, s.URL)
	j.Run(s.kafka.DDL("clicks", "clicks", "page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts",
		"'scan.startup.mode'='earliest-offset'"))

	j.Query("SELECT window_start, count(*) FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '10' SECOND)) " +
		"GROUP BY window_start, window_end")
	testkit.Equal(t, j.Next(1), "2024-01-01 00:00:00.0|2")
	click("b", 21)
	testkit.Equal(t, j.Next(1), "2024-01-01 00:00:10.0|1")
	j.Do("close")

	j.Query("SELECT page, count(*) FROM clicks GROUP BY page")
	testkit.Equal(t, j.Next(4), "+I|a|1\n-U|a|1\n+U|a|2\n+I|b|1")
	j.Do("close")

	const bounded = "clicks /*+ OPTIONS('scan.bounded.mode'='latest-offset') */"
	testkit.Contains(t, j.All("SELECT n, count(*) FROM (SELECT count(*) n FROM "+bounded+" GROUP BY page) GROUP BY n"),
		"+I|1|1\n-D|1|1\n+I|2|1")
	j.Run("SET execution.runtime-mode=batch")
	testkit.Equal(t, j.All("SELECT page, count(*) FROM "+bounded+" GROUP BY page ORDER BY page"), "a|2\nb|2")
}

func flinkEmptyTopicTimesOutAndResumes(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "empty", 1)
	j := s.client.Connect(t, s.URL+";kyuubi.session.engine.flink.fetch.timeout=PT3S")
	j.Run(s.kafka.DDL("events", "empty", "id INT"))
	j.Query("SELECT * FROM events")
	for id := range 2 {
		testkit.Contains(t, j.Next(1), "state=HYT00 code=50001 cause=java.sql.SQLTimeoutException Fetch timed out")
		s.kafka.Produce(t, "empty", fmt.Sprintf(`{"id":%d}`, id))
		var row string
		testkit.Eventually(t, "the row arrives", func() bool {
			row = j.Next(1)
			return !strings.Contains(row, "HYT00")
		})
		testkit.Equal(t, row, fmt.Sprint(id))
	}
	j.Do("close")
}
