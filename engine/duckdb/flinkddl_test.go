package duckdb

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestComputedColumns(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"id":1,"price":2.50,"quantity":3,"millis":1709208000500,"user":{"name":"ada"}}`)
	u.run(cluster.DDL("s", "t", "id BIGINT NOT NULL, cost AS price * quantity COMMENT 'in all', "+
		"price DECIMAL(10,2), quantity INT, millis BIGINT, "+
		"`user` ROW<name STRING>, who AS CAST(UPPER(`user`.name) AS STRING), "+
		"ts AS TO_TIMESTAMP_LTZ(millis, 3), seen AS PROCTIME(), "+
		"old AS TO_TIMESTAMP(FROM_UNIXTIME(millis / 1000, 'yyyy-MM-dd HH:mm:ss')), "+
		"WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (id) NOT ENFORCED"))
	u.expect("SELECT cost::STRING, who, ts::STRING, old::STRING, seen > ts FROM s LIMIT 1",
		"7.50|ADA|2024-02-29 12:00:00.5+00|2024-02-29 12:00:00+00|true")
	testkit.Contains(t, u.run("DESCRIBE EXTENDED s"), "id|bigint|(null) cost|decimal(", "in all price|", "Provider|kafka")
	testkit.Contains(t, u.run("SHOW CREATE TABLE s"), "cost AS price * quantity")
	u.run("DROP TABLE s")
	u.run(cluster.DDL("s", "t", "id BIGINT, total AS sum(id) OVER ()"))
	u.mode = "follow"
	u.expectError("FROM s", "a window")
}

func TestSeveralTopicsAndAPattern(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for _, topic := range []string{"log-a", "log-b", "other-log-c"} {
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, "{}")
	}
	u.run(cluster.DDL("listed", "log-a;other-log-c", "topic STRING METADATA, n INT", bounded),
		cluster.Table("matched", "topic STRING METADATA, n INT",
			`'connector'='kafka', 'topic-pattern'='log-\\w', 'value.format'='json'`))
	u.expect("SELECT topic FROM listed ORDER BY 1", "log-a other-log-c")
	u.expect("SELECT topic FROM matched "+boundedHint+" ORDER BY 1", "log-a log-b")
	stream := u.open("SELECT topic FROM matched WHERE n = 1")
	cluster.CreateTopic(t, "log-d", 1)
	cluster.Produce(t, "log-d", `{"n":1}`)
	u.expectNext(stream, "log-d")
}

func TestGroupOffsetsAreReadAndNeverMoved(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"n":0}`, `{"n":1}`, `{"n":2}`)
	committed := kadm.Offsets{"t": {0: {Topic: "t", At: 1, LeaderEpoch: -1}}}
	testkit.Must(t, cluster.Admin.CommitAllOffsets(t.Context(), "g", committed))
	u.run(cluster.DDL("s", "t", "n INT", bounded, "'scan.startup.mode'='group-offsets', 'properties.group.id'='g'"))
	u.expect("FROM s", "1 2")
	u.expect("FROM s", "1 2")
	u.expect("FROM s /*+ OPTIONS('scan.startup.mode'='earliest-offset', 'scan.bounded.mode'='group-offsets') */", "0")
	u.expectError("FROM s /*+ OPTIONS('properties.group.id'='new') */",
		`The group "new" has no offset`, "auto.offset.reset")
	u.expect("FROM s /*+ OPTIONS('properties.group.id'='new', 'properties.auto.offset.reset'='earliest') */", "0 1 2")
}

func TestDatagen(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	const ddl = "CREATE TABLE g (id INT, n SMALLINT, s STRING, d DECIMAL(5,2), ts TIMESTAMP(3), " +
		"r ROW<a ARRAY<BOOLEAN>, m MAP<STRING, DOUBLE>>, twice AS 2 * id) " +
		"WITH ('connector'='datagen', 'rows-per-second'='1000000', " +
		"'fields.n.min'='-3', 'fields.n.max'='3', 'fields.s.length'='4'"
	u.run(ddl + ", 'fields.id.kind'='sequence', 'fields.id.start'='1', 'fields.id.end'='1000')")
	u.expect("SELECT count(*), max(twice), min(n), max(n), max(length(s)), count(r), count(ts), max(abs(d)) < 1000 FROM g",
		"1000|2000|-3|3|4|1000|1000|true")
	u.run(strings.Replace(ddl, " g ", " endless ", 1) + ")")
	u.expect("SELECT length(s) FROM endless LIMIT 2", "4 4")
	u.expectError("SELECT count(*) FROM endless", "endless")
	u.expect("SELECT count(*) FROM endless /*+ OPTIONS('number-of-rows'='7') */", "7")
	u.expectError("FROM g /*+ OPTIONS('fields.nn.min'='1') */", "'fields.nn.min' is not supported")
	u.expectError("FROM g /*+ OPTIONS('fields.n.min'='9') */", "fields.n.")
}

func TestOptionsThatCannotBeHonouredAreRefusedByName(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for option, want := range map[string]string{
		"'properties.isolation.level'='read_uncommitted'":  "read_committed",
		"'properties.enable.auto.commit'='true'":           "'false'",
		"'sink.delivery-guarantee'='exactly-once'":         "at-least-once",
		"'properties.security.protocol'='SASL_SSL'":        "has PLAINTEXT",
		"'properties.sasl.jaas.config'='password=hunter2'": "server's configuration",
		"'properties.ssl.key.password'='hunter2'":          "server's configuration",
		"'properties.max.poll.records'='hunter2'":          "not supported",
		"'json.no-such-option'='DROP'":                     "not supported",
	} {
		name, _, _ := strings.Cut(option, "=")
		_, err := u.try(cluster.DDL("s", "t", "a INT", option))
		testkit.Fails(t, err, name, want)
		testkit.Equal(t, strings.Contains(err.Error(), "hunter2"), false)
	}
	u.expectError(cluster.LookupDDL("t", "a INT"), "needs a PRIMARY KEY")
	u.expectError(cluster.LookupDDL("t", "a INT PRIMARY KEY NOT ENFORCED", "'scan.startup.mode'='latest-offset'"),
		"'scan.startup.mode' is not supported")
	u.expectError(cluster.Table("s", "a INT", topicOptions("t"), "'format'='avro-confluent'"), "needs schema_registry")
}

func TestFlinksOtherSpellings(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", `{"a":[[1],null],"t":"13:45:00","s":"2024-02-29 12:00:00"}`)
	u.run(cluster.DDL("s", "t", "a INT NOT NULL ARRAY ARRAY, t TIME(3) WITHOUT TIME ZONE, s STRING, "+
		"ts AS CAST(s AS TIMESTAMP_LTZ(3))", bounded))
	u.expect("SELECT a::STRING, t::STRING, ts::STRING FROM s", "[[1], NULL]|13:45:00|2024-02-29 12:00:00+00")
	ddl := cluster.DDL("other", "t", "a INT")
	u.expectError(strings.Replace(ddl, "a INT", "a INT"+strings.Repeat(" ARRAY", 40), 1), "nested more than")
	u.expectError(strings.Replace(ddl, "WITH", "PARTITIONED BY (a) WITH", 1), "PARTITIONED BY is not supported")
	u.expectError(ddl+" LIKE s", "LIKE is not supported")
	u.expectError(ddl+" AS SELECT 1", "AS SELECT is not supported")
}

func TestDatagenKeepsDeclaredLengths(t *testing.T) {
	t.Parallel()
	u := newUser(t, "")
	u.run("CREATE TABLE g (a VARCHAR(5), b CHAR(2), c STRING, d VARCHAR(2147483647)) " +
		"WITH ('connector'='datagen', 'number-of-rows'='1')")
	u.expect("SELECT length(COLUMNS(*)) FROM g", "5|2|100|100")
	u.expectError("FROM g /*+ OPTIONS('fields.a.length'='6') */", "from 0 to 5")
}
