package kafka

import (
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestLoginIsRenewedBetweenRequests(t *testing.T) {
	t.Parallel()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "user", "secret"),
		kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "100"}))
	testkit.Must(t, err)
	defer fake.Close()
	cluster := Cluster{
		Brokers: fake.ListenAddrs(), SASL: plain.Mechanism{Username: "user", Password: "secret"}, Memory: &Memory{},
	}
	writer, err := cluster.OpenWriter(t.Context(), "t")
	testkit.Must(t, err)
	defer writer.Close()
	// kafka-go writes a request of this size in several pieces, and no login may come between those.
	large := []Record{{Value: make([]byte, 200<<10)}}
	testkit.Must(t, writer.Write(t.Context(), large))

	var logins atomic.Int64
	fake.ControlKey(int16(kmsg.SASLHandshake), func(kmsg.Request) (kmsg.Response, error, bool) {
		logins.Add(1)
		return nil, nil, false
	})
	testkit.Eventually(t, "it has logged in twice more", func() bool {
		testkit.Must(t, writer.Write(t.Context(), large))
		return logins.Load() >= 2
	})
	expectOffsets(t, cluster, wholeTopic, 0, writer.Written)
}
