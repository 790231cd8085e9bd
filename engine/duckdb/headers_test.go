package duckdb

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const fiveColumns = "partition offset timestamp key value"

// newHeadersUser has the topic t, whose record a has four headers and whose record b has none,
// and the table own, which has a column named headers.
func newHeadersUser(t *testing.T) (*user, *kafkatest.Cluster) {
	t.Helper()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	headers := []kgo.RecordHeader{
		{Key: "trace-id", Value: []byte("1")}, {Key: "", Value: nil},
		{Key: "trace-id", Value: []byte("2")}, {Key: "raw", Value: []byte("é\xff")},
	}
	cluster.ProduceRecords(t,
		&kgo.Record{Topic: "t", Key: []byte("a"), Value: []byte("x"), Headers: headers},
		&kgo.Record{Topic: "t", Key: []byte("b"), Value: []byte("y")})
	u.run("CREATE TABLE own AS SELECT 'a' AS id, 'mine' AS headers")
	return u, cluster
}

func (u *user) expectColumns(sql, want string) {
	u.t.Helper()
	result, err := u.execute(sql)
	if err != nil {
		u.t.Errorf("%s: %v", sql, err)
		return
	}
	var names []string
	for _, field := range result.Info().Schema.Fields() {
		names = append(names, field.Name)
	}
	testkit.Must(u.t, result.Close(u.t.Context()))
	if got := strings.Join(names, " "); got != want {
		u.t.Errorf("%s:\n got %s\nwant %s", sql, got, want)
	}
}

func TestHeadersKeepTheirOrderAndRepeatedNames(t *testing.T) {
	t.Parallel()
	u, _ := newHeadersUser(t)
	u.expect("SELECT to_json(headers)::STRING FROM kafka.t LIMIT 2",
		`[{"key":"trace-id","value":"1"},{"key":"","value":null},{"key":"trace-id","value":"2"},`+
			`{"key":"raw","value":"é\\xFF"}] []`)
	u.expect("SELECT [h.value FOR h IN headers IF h.key = 'trace-id'][-1] FROM kafka.t LIMIT 2", "2 (null)")
	u.expect("SELECT t.key, h.value FROM kafka.t "+boundedHint+", unnest(headers) u (h) WHERE h.key = 'trace-id' "+
		"ORDER BY ALL", "a|1 a|2")
	u.expect("SELECT 'é', len(kafka.t.`Headers`), kafka.t.key FROM kafka.t WHERE offset = 0 LIMIT 1", "é|4|a")
	u.expect("SELECT headers.len() FROM kafka.t LIMIT 2", "4 0")
	u.expect("SELECT (SELECT len(headers)) FROM kafka.t LIMIT 2", "4 0")
	u.expect("SELECT len(headers) AS headers, count(*) OVER () FROM kafka.t "+boundedHint+" x ORDER BY 1", "0|2 4|2")
	u.expect("SELECT sum(len(headers))::INT, count(*) FROM kafka.t "+boundedHint, "4|2")
	u.expect("SELECT len(headers) FROM kafka_snapshot.t", "4 0")
	u.expect("SELECT offset, len(headers) FROM kafka.t ORDER BY offset DESC LIMIT 1", "1|0")
	u.run("USE kafka", "BEGIN")
	u.expect("SELECT len(headers) FROM t LIMIT 1", "4")
	u.run("COMMIT")
}

func TestAStarNeverHasHeaders(t *testing.T) {
	t.Parallel()
	u, _ := newHeadersUser(t)
	const where = " WHERE len(headers) > 0"
	const join = " FROM kafka.t JOIN own ON key = id WHERE len(t.headers) > 0"
	for sql, want := range map[string]string{
		"SELECT * FROM kafka.t":                                              fiveColumns,
		"SELECT *, headers FROM kafka.t":                                     fiveColumns + " headers",
		"SELECT headers, x.* FROM kafka.t AS x":                              "headers " + fiveColumns,
		"SELECT x.* FROM x: kafka.t" + where:                                 fiveColumns,
		"SELECT*FROM`kafka`.`t`" + where:                                     fiveColumns,
		"FROM kafka.t" + where:                                               fiveColumns,
		"FROM kafka.t SELECT *" + where:                                      fiveColumns,
		"FROM own, kafka.t WHERE len(t.headers) > 0":                         "id headers " + fiveColumns,
		"SELECT COLUMNS(*) FROM kafka.t" + where:                             fiveColumns,
		"SELECT * LIKE '%e%' FROM kafka.t" + where:                           "offset timestamp key value",
		"SELECT * EXCLUDE (key, value) FROM kafka.t" + where:                 "partition offset timestamp",
		"SELECT * EXCLUDE key FROM kafka.t" + where:                          "partition offset timestamp value",
		"SELECT * REPLACE (len(headers) AS key) FROM kafka.t":                fiveColumns,
		"SELECT * FROM kafka.t " + boundedHint + where:                       fiveColumns,
		"SELECT * FROM kafka_snapshot.t" + where:                             fiveColumns,
		"SELECT * FROM kafka.t " + boundedHint + " x" + where:                fiveColumns,
		"SELECT DISTINCT * FROM kafka.t" + where + " ORDER BY ALL":           fiveColumns,
		"FROM own SEMI JOIN kafka.t ON id = t.headers[1].key":                "id headers",
		"SELECT *" + join:                                                    fiveColumns + " id headers",
		"SELECT own.*" + join:                                                "id headers",
		"SELECT t.*" + join:                                                  fiveColumns,
		"SELECT * FROM (SELECT * FROM kafka.t" + where + ")":                 fiveColumns,
		"SELECT * FROM (SELECT *, headers FROM kafka.t)" + where:             fiveColumns + " headers",
		"WITH c AS (FROM kafka.t" + where + ") FROM c":                       fiveColumns,
		"SELECT * FROM kafka.t" + where + " UNION ALL SELECT * FROM kafka.t": fiveColumns,
		"SELECT * FROM kafka.t " + boundedHint + " a JOIN kafka.t " + boundedHint + " b USING (key) " +
			"WHERE a.headers = b.headers": fiveColumns + " partition offset timestamp value",
	} {
		u.expectColumns(sql, want)
	}
	u.expectError("SELECT headers FROM (SELECT * FROM kafka.t)", `"headers" not found`)
	testkit.Equal(t, strings.Count(u.run("DESCRIBE SELECT * FROM kafka.t"+where), "|YES|"), 5)
	u.run("EXPLAIN SELECT headers FROM kafka.t")
}

func TestHeadersInStatementsThatStore(t *testing.T) {
	t.Parallel()
	u, cluster := newHeadersUser(t)
	const source = " FROM kafka.t " + boundedHint + " WHERE len(headers) > 0"
	u.run("CREATE TABLE five AS SELECT *"+source, "CREATE VIEW filtered AS"+source,
		"CREATE VIEW six AS SELECT *, headers FROM kafka.t",
		"INSERT OVERWRITE five SELECT *"+source, "WITH c AS (SELECT *"+source+") INSERT INTO five FROM c")
	u.expectColumns("FROM five", fiveColumns)
	u.expect("SELECT key FROM five", "a a")
	u.expectColumns("FROM filtered", fiveColumns)
	u.expect("SELECT len(headers) FROM six LIMIT 2", "4 0")
	u.expect("SHOW VIEWS", "filtered six")
	u.run("UPDATE own SET id = (SELECT headers[1].key" + source + ")")
	u.expect("SELECT id FROM own", "trace-id")

	cluster.CreateTopic(t, "out", 1)
	u.run("INSERT INTO kafka.out (value) SELECT headers[3].value"+source,
		"INSERT INTO kafka.out (value) SELECT headers FROM own, kafka.t "+boundedHint+" WHERE key = 'a'")
	u.expect("SELECT value FROM kafka.out LIMIT 2", "2 mine")
}

func TestAnotherMeaningOfHeadersWins(t *testing.T) {
	t.Parallel()
	u, _ := newHeadersUser(t)
	u.expect("SELECT headers FROM kafka.t JOIN own ON key = id LIMIT 1", "mine")
	u.expect("SELECT value AS headers FROM kafka.t WHERE headers = 'y' LIMIT 1", "y")
	u.expect("SELECT (SELECT headers FROM kafka.t "+boundedHint+" WHERE key = id) FROM own", "mine")
	u.expect("SELECT headers, len(t.key) FROM kafka.t NATURAL JOIN (SELECT 'b' AS key, 1 AS headers) LIMIT 1", "1|1")
	u.expectError("SELECT headers, t.headers FROM kafka.t JOIN own ON key = id", "Ambiguous")
	u.run("USE kafka")
	u.expectError("WITH t AS (SELECT 1 AS a) SELECT headers FROM t", `"headers" not found`)
}

func TestWhatWouldShowHeadersUnnamedIsRefused(t *testing.T) {
	t.Parallel()
	u, _ := newHeadersUser(t)
	for sql, what := range map[string]string{
		"SELECT headers, to_json(t) FROM kafka.t":                          "t, as a value",
		"SELECT headers, COLUMNS('.*') FROM kafka.t":                       "COLUMNS()",
		"SELECT headers, t.to_json() FROM kafka.t":                         "t, as a value",
		"SELECT headers, (SELECT struct_pack(*COLUMNS(t.*))) FROM kafka.t": "t.* in a subquery",
		"SELECT headers, #6 FROM kafka.t":                                  "position",
		"SELECT t.headers FROM kafka.t NATURAL JOIN own":                   "NATURAL JOIN",
		"SELECT t.headers FROM kafka.t JOIN own USING (headers)":           "USING (headers)",
		"SELECT headers FROM kafka.t x (a, b)":                             "new names",
		"SELECT headers FROM kafka.t ORDER BY COLUMNS(*)":                  "ORDER BY",
		"FROM (kafka.t JOIN own ON len(t.headers) > 0) both_tables":        "in brackets",
	} {
		u.expectError(sql, "names a topic's headers", what)
	}
	u.expect("SELECT to_json(x) ->> 'key' FROM (SELECT *, headers FROM kafka.t) x LIMIT 1", "a")
}

func TestHeadersFollowTheTopicRules(t *testing.T) {
	t.Parallel()
	owner, _ := newHeadersUser(t)
	owner.run("CREATE VIEW six AS SELECT *, headers FROM kafka.t")
	ada := owner.as(engine.SessionInfo{MayUseTopic: func(string, string, bool) bool { return false }})
	for _, table := range []string{"kafka.t", "kafka_snapshot.t", "six"} {
		ada.expectError("SELECT headers FROM "+table+" LIMIT 1", `may not read the topic "t"`)
	}
}
