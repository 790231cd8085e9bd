//go:build interop

package kafka

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const deadHostsConfiguration = `audit: {kafka: {brokers: [%[1]s], topic: survivor-audit}}
engines: {local: {type: duckdb, kafka_clusters: {kafka: {brokers: [%[1]s]}}}}`

func deadBootstrapHosts(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "survivor", 2)
	s.kafka.CreateTopic(t, "survivor-audit", 1)
	brokers := `"` + strings.Join(append(kafkatest.DeadHosts(t), s.kafka.Broker), `", "`) + `"`
	j := s.client.Connect(t, harness.ServeYAML(t, fmt.Sprintf(deadHostsConfiguration, brokers)).JDBCURL())
	const fromGroup = " /*+ OPTIONS('scan.startup.mode'='group-offsets', 'properties.group.id'='nobody', " +
		"'properties.auto.offset.reset'='earliest', " + boundedOption + ") */"
	for i := 1; i <= 8; i++ {
		j.Run(fmt.Sprintf("INSERT INTO kafka.survivor VALUES ('%d', 'v')", i))
		testkit.Equal(t, j.All("SELECT count(*) FROM kafka.survivor"+asItStands), fmt.Sprint(i))
		testkit.Equal(t, j.All("SELECT count(*) FROM kafka.survivor"+fromGroup), fmt.Sprint(i))
		testkit.Contains(t, j.All("SHOW TABLES IN kafka"), "survivor")
	}
	testkit.Eventually(t, "the statements are audited", func() bool {
		return len(s.kafka.Committed(t, "survivor-audit")) >= 32
	})
}

const throttledConfiguration = `engines:
  local:
    type: duckdb
    kafka_memory: 1MiB
    kafka_clusters:
      kafka: {brokers: [%q], sasl: {mechanism: PLAIN, username: gateway, password: %s}}`

// setQuota limits the bytes that the user "gateway" may produce and consume in a second. Zero removes the limit.
func (s stage) setQuota(t *testing.T, bytesPerSecond float64) {
	quota := kadm.AlterClientQuotaEntry{Entity: kadm.ClientQuotaEntity{{Type: "user", Name: kadm.StringPtr("gateway")}}}
	for _, key := range []string{"producer_byte_rate", "consumer_byte_rate"} {
		quota.Ops = append(quota.Ops,
			kadm.AlterClientQuotaOp{Key: key, Value: bytesPerSecond, Remove: bytesPerSecond == 0})
	}
	altered, err := s.kafka.Admin.AlterClientQuotas(t.Context(), []kadm.AlterClientQuotaEntry{quota})
	testkit.Must(t, err)
	testkit.Must(t, altered[0].Err)
}

// throttledBeyondTheLogin has a quota stretch an INSERT and a read over more than one SASL session. The topic takes
// only small batches, and compaction removes the offsets at which the read ends.
func throttledBeyondTheLogin(t *testing.T, s stage) {
	const written, kept = 20_000, 19_000
	s.setQuota(t, 200_000)
	defer s.setQuota(t, 0)
	s.kafka.CreateTopic(t, "throttled", 1, "max.message.bytes=50000",
		"cleanup.policy=compact", "segment.ms=500", "min.cleanable.dirty.ratio=0")
	address := s.brokers[0].Addresses["SASL_PLAINTEXT"]
	server := harness.ServeYAML(t, fmt.Sprintf(throttledConfiguration, address, servers.BrokerPassword))
	j := s.client.Connect(t, server.JDBCURL()+"?tailgate.fetch.timeout=60s")

	started := time.Now()
	j.Run(fmt.Sprintf("INSERT INTO kafka.throttled SELECT range::STRING, repeat('x', 150) FROM range(%d)", written))
	testkit.Equal(t, time.Since(started) > servers.LoginLifetime, true)
	ends, err := s.kafka.Admin.ListEndOffsets(t.Context(), "throttled")
	testkit.Must(t, errors.Join(err, ends.Error()))
	testkit.Equal(t, ends["throttled"][0].Offset, written)

	var tombstones []*kgo.Record
	for key := kept; key < written; key++ {
		tombstones = append(tombstones, &kgo.Record{Topic: "throttled", Key: fmt.Append(nil, key)})
	}
	s.kafka.ProduceRecords(t, tombstones...)
	testkit.Eventually(t, "the last rows are compacted away", func() bool {
		// Only an append closes the last segment.
		s.kafka.ProduceRecords(t, &kgo.Record{Topic: "throttled", Key: []byte("roll")})
		return s.kafka.Committed(t, "throttled")[kept].Offset >= written
	})

	started = time.Now()
	j.Query(fmt.Sprintf("SELECT count(*), count(DISTINCT key) FROM kafka.throttled /*+ OPTIONS("+
		"'scan.bounded.mode'='specific-offsets', 'scan.bounded.specific-offsets'='partition:0,offset:%d') */", written))
	testkit.Equal(t, j.Next(1), fmt.Sprint(kept, "|", kept))
	testkit.Equal(t, time.Since(started) > servers.LoginLifetime, true)
	if log := j.Ask("log"); strings.Contains(log, "Waiting") {
		t.Errorf("the read was interrupted: %s", log)
	}
	testkit.Contains(t, j.Execute("INSERT INTO kafka.throttled VALUES ('k', repeat('x', 60000))"),
		"beyond the topic's max.message.bytes of 50000")
}
