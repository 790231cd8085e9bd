package audit

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestEventsWaitForTheirTopicAndGoToItsFirstPartition(t *testing.T) {
	cluster := kafkatest.StartFake(t)
	topic := &auditconfig.Kafka{Topic: "audit"}
	topic.Brokers.Brokers = []string{cluster.Broker}
	var serverLog testkit.Output
	log, err := Open(auditconfig.Config{Kafka: topic, Buffer: 1 << 20}, slog.New(slog.NewTextHandler(&serverLog, nil)))
	testkit.Must(t, err)
	defer log.Close(t.Context())

	log.Record(Event{Kind: Login})
	log.Record(Event{Kind: Statement})
	testkit.Eventually(t, "the missing topic is logged", func() bool {
		return strings.Contains(serverLog.String(), "audit events cannot be written")
	})
	// This fails if the log has had the broker create the topic.
	cluster.CreateTopic(t, "audit", 3)
	testkit.Eventually(t, "both are written", func() bool { return log.Counts()[0].Written == 2 })

	var written []string
	for _, record := range cluster.Committed(t, "audit") {
		var event Event
		testkit.Must(t, json.Unmarshal(record.Value, &event))
		written = append(written, fmt.Sprint(record.Partition, " ", event.Kind))
	}
	testkit.Equal(t, written, []string{"0 login", "0 statement"})
}
