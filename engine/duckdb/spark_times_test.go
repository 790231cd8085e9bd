package duckdb

import (
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestSparksAggregatesStayLive(t *testing.T) {
	t.Parallel()
	s := newViewServer(t)
	s.dialect, s.isSpark = engine.HiveDialect, true
	const query = "SELECT date_format(date_trunc('week', timestamp_seconds(n * 86400)), 'yyyy-MM-dd') AS week, " +
		"count_if(who RLIKE '^a') AS a, max_by(who, n) AS latest, every(n > 1) AS late, median(n) AS middle, " +
		"percentile_approx(n, 0.5) AS ranked, approx_count_distinct(who) AS people, float(stddev(n)) AS spread, " +
		"float(regr_r2(n, n)) AS fit, max(to_date(concat('2024-01-', n), 'yyyy-MM-d')) AS day FROM sales GROUP BY 1"
	s.run("SET TIME ZONE 'America/New_York'", "CREATE MATERIALIZED VIEW weekly AS "+query)
	changes := s.fold(query)
	s.sell("ann", 1)
	changes.expectRows([]string{"1969-12-29|1|ann|false|1|1|1|(null)|(null)|2024-01-01"})
	s.sell("bo", 2)
	s.sell("al", 3)
	s.sell("bo", 5)
	const first = "1969-12-29|2|al|false|2|2|3|1|1|2024-01-03"
	const second = "1970-01-05|0|bo|true|5|5|1|(null)|(null)|2024-01-05"
	changes.expectRows([]string{first, second})
	s.awaitRows("SELECT * FROM weekly ORDER BY week", first+" "+second)

	_, err := s.execute("SELECT who, collect_list(n) FROM sales GROUP BY who EMIT CHANGES")
	testkit.Fails(t, err, "list")
}

func TestSparksTimesBecomeSeeks(t *testing.T) {
	t.Parallel()
	u, _ := newLongTopic(t, time.Now().Add(-99*time.Minute))
	u.dialect, u.isSpark = engine.HiveDialect, true
	for _, condition := range []string{
		"ltz > now() - INTERVAL 270 SECOND",
		"ts > now() - INTERVAL 270 SECOND",
		"ts BETWEEN timestampadd(SECOND, -270, now()) AND TIMESTAMP '2999-01-01 00:00:00'",
		"ltz > from_unixtime(unix_timestamp() - 270)",
		"ts > to_timestamp(date_format(now() - INTERVAL 270 SECOND, 'yyyyMMddHHmmss'), 'yyyyMMddHHmmss')",
	} {
		if got := u.rowsRead("SELECT * FROM s WHERE " + condition); got != 15 {
			t.Errorf("%s: read %d rows, want 15", condition, got)
		}
	}
}
