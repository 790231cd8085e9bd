package duckdb

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestEachWorkerLogsInWithAPasswordFromTheServersEnvironment(t *testing.T) {
	fake, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", "0123"))
	testkit.Must(t, err)
	t.Cleanup(fake.Close)
	t.Setenv("KAFKA_PASSWORD", "0123")
	const sasl = "{mechanism: PLAIN, username: me, password: {env: KAFKA_PASSWORD}}"
	u := newIsolated(t, fmt.Sprintf("kafka_clusters: {kafka: {brokers: [%q], sasl: %s}}", fake.ListenAddrs()[0], sasl))
	u.expect("SHOW TABLES IN kafka", "t")
	u.crash()
	u.expect("SHOW TABLES IN kafka", "t")
}

func TestEachWorkerReadsASchemaFromAnAllowedDirectory(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	inWorker := newIsolated(t, brokerConfiguration(cluster.Broker))
	u := schemaUser{user: inWorker.user, cluster: cluster}
	path := u.writeSchema("m.proto", proto3+"message M { int32 a = 1; }")
	u.run(u.protoDDL("m", "", path), "INSERT INTO m VALUES (7)")
	inWorker.crash()
	u.expect("SELECT a FROM m LIMIT 1", "7")
}

func TestAWorkersBudgetHasRoomForTheGarbageBesideFullLookupTables(t *testing.T) {
	t.Parallel()
	for keys, wantMiB := range map[string]int{
		"lookup_memory: 2GiB": 0,
		"lookup_memory: 2GiB\nkafka_memory: 100MiB\n" + brokerConfiguration("localhost:1"): 2*2048 + 150,
	} {
		c, err := readConfiguration(testSpec(t, keys))
		testkit.Must(t, err)
		testkit.Equal(t, int(c.kafkaBudget()>>20), wantMiB)
	}
}
