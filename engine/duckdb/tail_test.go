package duckdb

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestLastRowsAreReadFromTheTails(t *testing.T) {
	t.Parallel()
	u, _ := newLongTopic(t, someNoon)
	u.run("CREATE VIEW newest AS SELECT o FROM s ORDER BY o DESC LIMIT 2",
		"CREATE TABLE plain AS FROM kafka.t")
	for _, sql := range []string{
		"SELECT `offset` FROM $t ORDER BY `offset` DESC LIMIT 4",
		"SELECT `partition` FROM $t ORDER BY `offset` DESC, `partition` LIMIT 2 OFFSET 2",
		"SELECT `partition`, `offset` FROM $t ORDER BY `timestamp` DESC, `partition` LIMIT 5",
		"SELECT max(`offset`) + 1 FROM $t",
		"SELECT `partition`, max(`offset`), max(`timestamp`) FROM $t GROUP BY 1 ORDER BY 1",
		"SELECT * FROM (SELECT `offset` FROM $t WHERE `partition` = 1 ORDER BY `offset` DESC LIMIT 3) ORDER BY 1",
		"SELECT max(`offset`) FROM $t WHERE `offset` < 50",
		"SELECT max(`offset`) FROM $t WHERE `offset` % 7 = 0 AND (key IS NULL OR key LIKE 'a%b')",
		"SELECT max(`offset`) FROM $t WHERE coalesce(try(value ->> 'n')::INT, 2) BETWEEN 1.5 AND 2.5",
		"SELECT max(`offset`) FROM $t WHERE get_json_object(value, '$.n') IS NULL AND regexp_matches(value, '^.}')",
		"SELECT max(`offset`) FROM $t WHERE CASE WHEN `offset` > 97 THEN NULL WHEN key IS NULL THEN true END",
		"SELECT max(`offset`) FROM $t WHERE `timestamp` < '2024-03-31 13:38:00Z' AND `offset`::DOUBLE > 0.5",
		"SELECT max(`offset`) FROM $t WHERE `timestamp`::DATE <> '2024-03-30' AND `partition` NOT IN (0, 5)",
	} {
		onTopic := strings.Replace(sql, "$t", "kafka.t", 1)
		u.expect(onTopic, u.run(strings.Replace(sql, "$t", "plain", 1)))
		if read := u.rowsRead(onTopic); read > 45 {
			t.Errorf("%s: read %d of 300 rows", sql, read)
		}
	}
	testkit.Equal(t, u.rowsRead("CREATE TABLE kept AS FROM newest") <= 45, true)
	u.expect("FROM kept", "99 99")

	for _, sql := range []string{
		"FROM s ORDER BY o LIMIT 1",
		"FROM s ORDER BY ts DESC NULLS FIRST LIMIT 1",
		"FROM s ORDER BY n DESC, o DESC LIMIT 1",
		"FROM s ORDER BY o % 10 DESC LIMIT 1",
		"FROM s WHERE random() < 2 ORDER BY o DESC LIMIT 1",
		"SELECT max(o), count(*) FROM s",
		"SELECT max(o) FILTER (WHERE o < 3) FROM s",
		"SELECT max(o) FROM s GROUP BY o // 10",
		"SELECT o, count(*) OVER () FROM s ORDER BY o DESC LIMIT 1",
	} {
		if read := u.rowsRead(sql); read != 300 {
			t.Errorf("%s: read %d of 300 rows", sql, read)
		}
	}
	u.expect("SELECT (SELECT max(o) FROM s), (SELECT count(*) FROM s)", "99|300")
}

func TestTailsNeverChangeAResult(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	r := rand.New(rand.NewPCG(7, 8))
	cluster.CreateTopic(t, "t", 4)
	// The partitions differ in length, and one stays empty. Clocks disagree, a few by a day, and many times tie.
	for step := range 40 {
		var records []*kgo.Record
		for range 25 {
			at := someNoon.Add(time.Duration(step+r.IntN(4)) * time.Minute)
			if r.IntN(300) == 0 {
				at = at.Add(24 * time.Hour)
			}
			records = append(records, &kgo.Record{
				Topic: "t", Partition: r.Int32N(1 + r.Int32N(3)), Timestamp: at, Key: fmt.Append(nil, "k", r.IntN(40)),
			})
		}
		cluster.ProduceRecords(t, records...)
	}
	cluster.CreateTopic(t, "aborted", 2)
	cluster.ProduceHistory(t, "aborted", 2, 3, 60)

	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for _, topic := range []string{"kafka.t", "kafka.aborted"} {
		u.run("CREATE OR REPLACE TABLE copy AS FROM " + topic)
		for range 40 {
			where := oneOf("true", "true", fmt.Sprintf("key = 'k%d'", r.IntN(42)), "key LIKE 'k1%'", "`partition` > 0",
				"`offset` < 70", "`offset` > 300 OR key = 'k2'", "value IS NULL", "`timestamp` > '2024-03-31 12:30:00Z'")
			by := oneOf("`offset`", "`timestamp`")
			sql := oneOf(
				fmt.Sprintf("SELECT `partition`, `offset` FROM $t WHERE %s ORDER BY %s DESC, 1, 2 LIMIT %d OFFSET %d",
					where, by, 1+r.IntN(30), r.IntN(3)),
				fmt.Sprintf("SELECT max(%s) FROM $t WHERE %s", by, where),
				fmt.Sprintf("SELECT `partition`, max(%s), max(`offset`) FROM $t WHERE %s GROUP BY 1 ORDER BY 1", by, where))
			u.expect(strings.Replace(sql, "$t", topic, 1), u.run(strings.Replace(sql, "$t", "copy", 1)))
		}
	}
}
