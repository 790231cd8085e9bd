package duckdb

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestSnapshotSchemaHasTheTopicsAsTheyStand(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "web-app.logs", 1)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a", "b")
	u.expect("SHOW DATABASES", "default demo kafka kafka_info kafka_snapshot")
	u.expect("SHOW TABLES IN kafka_snapshot", "t web-app.logs")
	u.expect("DESCRIBE kafka_snapshot.t", u.run("DESCRIBE kafka.t"))
	u.expect("SELECT value FROM kafka_snapshot.t LIMIT 200", "a b")
	u.expect("SELECT kafka_snapshot.t.value, len(headers) FROM tailgate.kafka_snapshot.t", "a|0 b|0")
	const fromOne = "/*+ OPTIONS('scan.startup.mode'='specific-offsets', " +
		"'scan.startup.specific-offsets'='partition:0,offset:1') */"
	u.expect("SELECT value FROM kafka_snapshot.t "+fromOne, "b")
	u.expectError("FROM kafka_snapshot.web", "the nearest is kafka_snapshot.`web-app.logs`")
	u.expectError("DROP TABLE kafka_snapshot.t", "cannot be dropped")

	u.run("CREATE VIEW v AS SELECT value FROM kafka_snapshot.t", "INSERT INTO kafka_snapshot.t (value) VALUES ('c')")
	u.expect("FROM v", "a b c")
	u.run("USE kafka_snapshot")
	u.expect("SELECT current_schema(), count(*) FROM `web-app.logs`", "kafka_snapshot|0")
	u.as(engine.SessionInfo{Database: "kafka_snapshot"}).expect("SELECT value FROM t", "a b c")

	filter := engine.Filter{Schema: "kafka_snapshot", Table: "web%"}
	columns, err := u.session.(engine.Catalog).Columns(t.Context(), filter)
	testkit.Must(t, err)
	testkit.Equal(t, len(columns), 5)
	testkit.Equal(t, columns[0].Table.Schema+"/"+columns[0].Table.Name, "kafka_snapshot/web-app.logs")
}

func TestUsersCanTakeTheNameOfADerivedSchema(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "topics", 1)
	for schema, rows := range map[string]string{"kafka_snapshot": "0", "kafka_info": "1"} {
		count := "SELECT count(*) FROM " + schema + ".topics"
		u.expect(count, rows)
		u.as(admin).expectError("CREATE TABLE "+schema+".mine (n INT)", "CREATE DATABASE "+schema)
		u.expectError("DROP VIEW "+schema+".topics", "cannot be changed")
		u.expectError("DROP DATABASE "+schema+" CASCADE", "cannot be dropped")
		u.run("DROP SCHEMA IF EXISTS "+schema+" CASCADE", "BEGIN", "CREATE SCHEMA "+schema, "ROLLBACK")
		u.expect(count, rows)

		u.run("CREATE DATABASE " + schema)
		u.expect("SHOW TABLES IN "+schema, "")
		u.expectError(count, "does not exist")
		u.expectError("CREATE SCHEMA "+schema, "already exists")
		u.expectError("CREATE SEQUENCE "+schema+".tailgate_made_this_schema", "not allowed")
		u.run("CREATE TABLE " + schema + ".topics AS FROM range(7)")
		u.another().expect(count, "7")
		u.expectError("DROP SCHEMA "+schema, "topics")

		u.run("DROP SCHEMA "+schema+" CASCADE", "USE "+schema)
		u.expect("SELECT count(*) FROM topics", rows)
		u.run("CREATE TEMP TABLE scratch (n INT)", "DROP TABLE scratch", "USE default")
	}
}

func TestStoredSchemasAndClustersWinOverDerivedSchemas(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	stateDir := t.TempDir()
	withClusters := func(names string, work func(u *user)) {
		var entries []string
		for name := range strings.FieldsSeq(names) {
			entries = append(entries, fmt.Sprintf("%s: {brokers: [%q]}", name, cluster.Broker))
		}
		spec := testSpec(t, "kafka_clusters: {"+strings.Join(entries, ", ")+"}")
		spec.StateDir = stateDir
		e := startEngine(t, spec)
		u := (&user{t: t, engine: e, spec: spec}).another()
		work(u)
		u.leave()
		testkit.Must(t, e.Close(context.Background()))
	}
	withClusters("", func(u *user) {
		u.run("CREATE SCHEMA a_snapshot", "CREATE SCHEMA A_Info", "CREATE TABLE a_info.mine AS SELECT 7")
	})
	withClusters("a b", func(u *user) {
		u.expect("SHOW TABLES IN a_snapshot", "")
		u.expect("SHOW TABLES IN a_info", "mine")
		u.expect("SHOW TABLES IN b_info", "consumer_groups partitions topics")
		u.run("CREATE VIEW v AS FROM b_snapshot.t")
	})
	withClusters("a b b_info", func(u *user) {
		u.expect("FROM a_info.mine", "7")
		u.expect("SHOW TABLES IN b_info", "t")
		u.expect("SELECT count(*) FROM v", "0")
	})
}

func TestDescribeTakesATopicsNameWithoutQuotes(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	cluster.CreateTopic(t, "web", 1)
	want := u.run("DESCRIBE kafka.web")
	for _, topic := range []string{"web-app.logs", "a.b.c", "2024-01-02", "v1.2e-x", "_x-", "select.default"} {
		cluster.CreateTopic(t, topic, 1)
		for _, name := range []string{"kafka." + topic, "KAFKA_snapshot." + topic} {
			u.expect("DESCRIBE "+name, want)
			testkit.Contains(t, u.run("DESC FORMATTED "+name), "Table|"+topic+"|")
			u.expect("SHOW COLUMNS IN "+name, "partition offset timestamp key value")
			u.expectError("SHOW CREATE TABLE "+name, topic+" is a topic")
		}
	}
	u.expect("DESCRIBE kafka.web-app.logs key", "col_name|key data_type|string comment|(null)")
	u.expectError("DESCRIBE kafka.web-gone", "Table not found kafka.web-gone")
	testkit.Contains(t, u.run("DESCRIBE SELECT kafka.a-b AS c FROM (SELECT 2 AS a, 1 AS b) kafka"), "c|INTEGER")
}

func TestAStatementThatNamesATopicDoesNotListThemAll(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for i := range 5000 {
		testkit.Must(t, cluster.Fake.CreateTopic(fmt.Sprint("t", i), 1, nil))
	}
	cluster.CreateTopic(t, "MixedCase", 1)
	cluster.CreateTopic(t, "OtherCase", 1)
	cluster.Disconnect()
	var listings atomic.Int64
	cluster.Fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.MetadataRequest).Topics == nil {
			listings.Add(1)
		}
		return nil, nil, false
	})
	u.run(
		"INSERT INTO kafka.t1 VALUES ('k', 'v')",
		"FROM kafka.t1 LIMIT 1",
		"FROM kafka_snapshot.T2",
		"FROM kafka.t3 "+boundedHint,
		"DESCRIBE kafka.t4",
		"SELECT kafka.a FROM (SELECT 1 AS a) kafka",
		"USE kafka_snapshot",
		"WITH c AS (SELECT key, value FROM t5) SELECT count(*) FROM c, t6",
	)
	columns, err := u.session.(engine.Catalog).Columns(t.Context(), engine.Filter{Schema: "kafka", Table: "t7"})
	testkit.Must(t, err)
	testkit.Equal(t, len(columns), 5)
	testkit.Equal(t, listings.Load(), 0)

	// Only a listing finds a name in another mixed case, or the nearest one.
	u.run("SELECT headers FROM mixedcase", "FROM mixedcase")
	u.run("INSERT INTO kafka.othercase VALUES ('k', 'v')")
	u.expect("SELECT value FROM OtherCase", "v")
	u.expectError("FROM kafka.t4999x", "the nearest is kafka.`t4999`")
	testkit.Equal(t, listings.Load() > 0, true)
}

func TestAViewStaysWithItsTopicAmongNamesThatDifferInCase(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for _, topic := range []string{"Ab", "aB"} {
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, topic)
	}
	u.run("CREATE VIEW v AS SELECT value FROM kafka_snapshot.Ab")
	u.expectError("FROM kafka_snapshot.aB", "aB and Ab differ only in letter case")
	ada := u.as(engine.SessionInfo{MayUseTopic: func(_, topic string, _ bool) bool { return topic == "aB" }})
	ada.expectError("FROM kafka_snapshot.aB", "aB and one that you may not read differ")
	u.expect("FROM v", "Ab")
	testkit.Must(t, cluster.Fake.DeleteTopic("Ab"))
	u.expect("SELECT value FROM kafka_snapshot.aB", "aB")
}

func TestTheNameOfAForbiddenTopicReadsNoOtherTopic(t *testing.T) {
	t.Parallel()
	u, cluster := newKafkaUser(t)
	for _, topic := range []string{"orders", "Orders"} {
		cluster.CreateTopic(t, topic, 1)
		cluster.Produce(t, topic, topic)
	}
	ada := u.as(engine.SessionInfo{MayUseTopic: func(_, topic string, _ bool) bool { return topic == "orders" }})
	ada.expect("SELECT value FROM kafka_snapshot.orders", "orders")
	ada.expectError("FROM kafka_snapshot.Orders", "orders and one that you may not read differ")
	ada.expectError("INSERT INTO kafka.Orders VALUES ('k', 'v')", "differ only in letter case")
	ada.expect("SELECT value FROM kafka_snapshot.ORDERS", "orders")
}
