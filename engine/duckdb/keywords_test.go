package duckdb

import (
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestOffsetNeedsNoQuotes(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a", "b", "c")
	u.expectColumns("SELECT partition, offset, timestamp, key, value FROM kafka.t", fiveColumns)
	u.run("CREATE TABLE t (partition INT, offset BIGINT COMMENT 'place', timestamp TIMESTAMP)",
		"INSERT INTO t (partition, offset) SELECT partition, offset FROM kafka.t "+boundedHint)
	for sql, want := range map[string]string{
		"SELECT offset FROM t":                                                    "0 1 2",
		"SELECT DISTINCT offset o FROM t ORDER BY o":                              "0 1 2",
		"SELECT t.offset, offset AS offset FROM t WHERE offset>=2":                "2|2",
		"SELECT max(offset), min(-offset), max(2 * offset - 1) FROM t":            "2|-2|3",
		"SELECT offset + 1 FROM t ORDER BY partition, offset DESC LIMIT 1":        "3",
		"SELECT offset FROM t ORDER BY partition, offset LIMIT 1 OFFSET 1":        "1",
		"SELECT offset FROM t ORDER BY ALL OFFSET (1 + 1)":                        "2",
		"SELECT offset FROM t LIMIT ALL OFFSET 2":                                 "2",
		"SELECT offset FROM t GROUP BY partition, offset HAVING offset = 1":       "1",
		"SELECT offset FROM t WHERE 1 BETWEEN offset AND offset OR offset = 9":    "1",
		"SELECT CASE offset WHEN 0 THEN offset ELSE offset::INT * 2 END FROM t":   "0 2 4",
		"SELECT lag(offset) OVER (PARTITION BY partition ORDER BY offset) FROM t": "(null) 0 1",
		"SELECT count(*) FROM t a JOIN t b USING (offset)":                        "3",
		"SELECT [offset][1] FROM t WHERE 1 IS NOT DISTINCT FROM offset":           "1",
		"SELECT value FROM kafka.t WHERE offset IN (1, 2) LIMIT 1 OFFSET 1":       "c",
		"FROM t SELECT partition, offset + 2":                                     "0|2 0|3 0|4",
		"SELECT count(*) FROM t GROUP BY partition, offset + 1":                   "1 1 1",
		"SELECT t.offset FROM t ORDER BY partition, offset - 1 DESC":              "2 1 0",
		// This parses as it is, with the clause.
		"SELECT t.offset FROM t ORDER BY 1, OFFSET 2": "2",
	} {
		u.expect(sql, want)
	}
	u.run("UPDATE t SET offset = offset + 10 WHERE offset > 0")
	u.expect("SELECT sum(offset)::INT FROM t", "23")
	u.expectError("SELECT offset FROM t LIMIT 1 OFFSET", "syntax error")
}

func TestASyntaxErrorNamesTheReservedWords(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	const advice = "needs back-quotes to be a name: "
	for sql, want := range map[string]string{
		"SELECT id, group FROM t":                  "`group`",
		"SELECT id, order, end FROM t":             "`order`, `end`",
		"SELECT 'é', from, to FROM t":              "`from`, `to`",
		"SELECT * FROM t WHERE desc = 1":           "`desc`",
		"SELECT * FROM order":                      "`order`",
		"SELECT 1 offset":                          "`offset`",
		"CREATE TABLE t (id INT, references TEXT)": "`references`",
	} {
		u.expectError(sql, "syntax error", advice+want)
	}
	for _, sql := range []string{
		"SELEC 1", "SELECT (1", "SELECT * FROM t WHERE", "SELECT 1 2", "SELECT * FROM t WHERE a AND",
		"SELECT * FROM t ORDER BY", "SELECT a FROM t GROUP a", "SELECT * FROM t LIMIT 10, 5",
	} {
		_, err := u.try(sql)
		testkit.Fails(t, err, "syntax error")
		if strings.Contains(err.Error(), advice) {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestTheLogPointsOutAHintWithoutItsPlus(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	const warning = "does nothing"
	u.run("SELECT 1 /* options (see below) */, '/* OPTIONS(\\'a\\') */' FROM kafka.t " + boundedHint)
	testkit.Equal(t, strings.Count(u.log.String(), warning), 0)
	for i, start := range []string{"/* ", "/*", "/* + "} {
		u.open("SELECT * FROM kafka.t " + start + "OPTIONS('scan.bounded.mode'='latest-offset') */")
		testkit.Equal(t, strings.Count(u.log.String(), warning), i+1)
	}
	testkit.Contains(t, u.log.String(), "SET tailgate.stream.mode=snapshot")
	testkit.Contains(t, u.log.String(), "kafka_snapshot")
}
