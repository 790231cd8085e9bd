package duckdb

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const foldedColumns = "id INT, k STRING, j INT, x INT, d DECIMAL(12, 3), f DOUBLE, s ROW<a INT, b STRING>"

// everyAggregate has each function that can be kept. Sums of DOUBLE are of halves, so that their order is no matter,
// and each arg_min has no ties.
const everyAggregate = `count(*), count(x), count(*) FILTER (x > 0), count_if(x > 0), countif(x < 0),
	sum(x), sum(d), sum(f), sum(d) FILTER (WHERE x > 15), avg(x), round(avg(d), 9), mean(f),
	min(x), max(d), min(s.b), max(s), bool_and(x > -18), bool_or(x > 18),
	round(var_pop(f), 5), round(var_samp(x), 5), round(variance(d), 5),
	round(stddev(x), 5), round(stddev_pop(f), 5), round(stddev_samp(d), 5),
	round(covar_pop(x, f), 5) + 0, round(covar_samp(x, f), 5) + 0, round(corr(x, f), 5) + 0,
	count(DISTINCT x), count(DISTINCT x) FILTER (j = 1), count(DISTINCT (x, j)), sum(DISTINCT x), avg(DISTINCT x),
	approx_count_distinct(s.b), approx_quantile(j - j, 0.5), median(d), quantile(x, 0.25),
	quantile_cont(f, [0.25, 0.5]), quantile_disc(s.b, 0.9), percentile(x, 0.5), percentile_approx(x, 0.5),
	percentile_disc(0.3) WITHIN GROUP (ORDER BY x DESC),
	arg_min(x, id), arg_max(s.b, id), argmin(d, id), argmax(f, id), min_by(x, id), max_by(d, id), max(x, 3)`

// foldedQueries read the table T.
var foldedQueries = []string{
	"SELECT k, " + everyAggregate + " FROM T GROUP BY k",
	"SELECT " + everyAggregate + " FROM T",
	"SELECT count(*) FROM T WHERE x > 100",
	"SELECT k, j, sum(x) AS total FROM T GROUP BY ALL HAVING total > 5",
	"SELECT sum(x) FROM T HAVING sum(x) > 0",
	"SELECT sum(j) FROM T GROUP BY k, x % 2",
	"SELECT DISTINCT k, s.a FROM T",
	"SELECT k, sum(x) AS x FROM T GROUP BY k ORDER BY x DESC NULLS LAST, k LIMIT 2",
	"SELECT j, k FROM T GROUP BY 1, 2 HAVING count(*) > 1 ORDER BY median(x), 1, 2 DESC LIMIT 3 OFFSET 1",
	"SELECT k, count(*) FROM T GROUP BY k ORDER BY ALL",
	// Names and expressions, spelled otherwise than in the GROUP BY.
	"SELECT UPPER(t.k) || '!' AS key, count(*) AS n, n * 2 FROM T t GROUP BY upper(K) HAVING key <> 'A!'",
	"SELECT x % 3 AS rest, max(x) AS x FROM T WHERE rest <> 1 GROUP BY rest HAVING x > 0",
	"SELECT s.a, t.s.b, list_transform([1, j], lambda k: k + count(*)) FROM T t GROUP BY s, j, k",
	"SELECT 'same', CASE WHEN count(*) > 1e9 THEN k::INT END, ('{\"a\": ' || j || '}')::JSON -> 'a' FROM T GROUP BY k, j",
	"SELECT lower(k COLLATE NOCASE), count(*) FROM (SELECT k COLLATE NOCASE AS k FROM T) GROUP BY k",
	"SELECT abs(f * 0), to_days(30 * j) + to_months(-j) = INTERVAL 0 DAY, count(*) " +
		"FROM T GROUP BY f * 0, to_days(30 * j) + to_months(-j)",
	"WITH both_ AS (SELECT k, x FROM T UNION ALL SELECT k || '2', -x FROM T) SELECT k, sum(x) FROM both_ GROUP BY k",
	"SELECT min(ä), min(Ä) FROM (SELECT x AS ä, j AS Ä FROM T)",
	"SELECT part, count(*) FROM T, unnest([x, j]) AS u(part) GROUP BY part",
}

// joinedQueries are those that a changelog refuses.
var joinedQueries = []string{
	"SELECT count(DISTINCT uuid()), count(DISTINCT rand()) FROM T",
	"SELECT n.name, count(*), sum(d) FROM T LEFT JOIN names n USING (j) GROUP BY name",
	"SELECT k, sum((SELECT max(j) FROM names n WHERE n.j < t.j)) FROM T t WHERE j IN (FROM range(2)) GROUP BY k",
}

// randomRow has few values in each column, and NULL among them.
func randomRow(random *rand.Rand, id int) []byte {
	row := map[string]any{
		"id": id, "k": []string{"a", "A", "b", "c"}[random.IntN(4)], "j": random.IntN(3), "x": random.IntN(41) - 20,
		"d": json.Number(fmt.Sprintf("%d.%03d", random.IntN(9), random.IntN(1000))), "f": float64(random.IntN(9)-4) / 2,
		"s": map[string]any{"a": random.IntN(2), "b": fmt.Sprint("longer than what is inlined ", random.IntN(4))},
	}
	for _, column := range []string{"k", "j", "x", "d", "f", "s"} {
		if random.IntN(6) == 0 {
			row[column] = nil
		}
	}
	encoded, _ := json.Marshal(row)
	return encoded
}

// checkFolds runs the queries live on the table events. After each batch, each must have its one-shot answer.
func checkFolds(u *user, queries []string, random *rand.Rand, produce func(count int)) {
	var folds []*folded
	for _, sql := range queries {
		folds = append(folds, u.fold(strings.ReplaceAll(sql, "FROM T", "FROM events")))
	}
	for _, most := range []int{0, 1, 1, 3, 3, 10, 60, 3, 1} {
		if most > 0 {
			produce(1 + random.IntN(most))
		}
		u.run("CREATE OR REPLACE TABLE copied AS FROM events")
		for i, sql := range queries {
			folds[i].expectAnswerOf(strings.ReplaceAll(sql, "FROM T", "FROM copied"))
		}
	}
}

func TestFoldedChangesAreTheOneShotAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(*liveSeed, 1))
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "events", 1)
	u.run(cluster.DDL("events", "events", foldedColumns),
		"CREATE TABLE names AS FROM (VALUES (0, 'zero'), (1, 'one')) t(j, name)")
	id := 0
	checkFolds(u, append(joinedQueries, foldedQueries...), random, func(count int) {
		var values []string
		for range count {
			id++
			values = append(values, string(randomRow(random, id)))
		}
		cluster.Produce(t, "events", values...)
	})
}

func TestFoldedChangesOfAnUpsertTableAreTheOneShotAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(*liveSeed, 2))
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "events", 1)
	u.run(cluster.LookupDDL("events", foldedColumns+", PRIMARY KEY (id) NOT ENFORCED"))
	checkFolds(u, foldedQueries, random, func(count int) {
		var records []*kgo.Record
		for range count {
			id := random.IntN(12)
			record := &kgo.Record{Topic: "events", Key: fmt.Appendf(nil, `{"id": %d}`, id)}
			if random.IntN(4) > 0 {
				record.Value = randomRow(random, id)
			}
			records = append(records, record)
		}
		cluster.ProduceRecords(t, records...)
	})
}

var liveSeed = flag.Uint64("live-seed", 1, "the seed of the tests that fold a live aggregate's changes")
