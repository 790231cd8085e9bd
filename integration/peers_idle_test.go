//go:build interop

package integration

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const idleSessions, idleStreams = 2000, 500

// openIdleSessions gives each a connection of its own, on which it has run a query.
func openIdleSessions(s *server, count int) {
	for range count {
		query := s.connect()("SELECT 1")
		// The collector would close the connection.
		s.tb.Cleanup(func() { runtime.KeepAlive(query) })
		rows, err := query.Fetch(s.tb.Context(), 1)
		testkit.Must(s.tb, err)
		testkit.Equal(s.tb, rows, [][]any{{int32(1)}})
		testkit.Must(s.tb, query.Close(s.tb.Context()))
	}
}

func measureIdleSessions(b *testing.B, r *report) {
	perSession := inTurns(func() float64 {
		s := serve(b)
		defer s.Kill()
		openIdleSessions(s, 1)
		before := usageOf(b, s.Process)
		openIdleSessions(s, idleSessions)
		testkit.Equal(b, s.metric("tailgate_connections"), idleSessions+1)
		return (usageOf(b, s.Process).residentMiB - before.residentMiB) * 1024 / idleSessions
	})
	r.under(100, "2,000 idle sessions: RSS for each", median(perSession[0]), "KiB")
}

// measureIdleStreams has a client waiting in a fetch of each stream. A record at the end shows that all were alive.
func measureIdleStreams(b *testing.B, r *report, cluster *kafkatest.Cluster) {
	// Idle streams ask their brokers together, every nine seconds.
	const settlingTime, period = 15 * time.Second, 18 * time.Second
	cluster.CreateTopic(b, "quiet", 1)
	s := serve(b, "--kafka", cluster.Broker)
	s.connect()(ordersDDL(cluster, "quiet"))
	openIdleSessions(s, idleSessions)
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	var clients errgroup.Group
	defer func() { _ = clients.Wait() }()
	defer cancel()
	for range idleStreams {
		stream := s.connect()(fmt.Sprintf(liveQuery, "quiet"))
		clients.Go(func() error {
			rows, err := stream.Fetch(ctx, 10)
			if err == nil && (len(rows) != 1 || rows[0][0] != int64(7)) {
				err = fmt.Errorf("got the rows %v", rows)
			}
			return err
		})
	}
	s.awaitMetric("tailgate_active_fetches", idleStreams)
	testkit.Equal(b, s.metric("tailgate_connections") >= idleSessions+idleStreams, true)
	time.Sleep(settlingTime)
	percent := inTurns(func() float64 {
		before := usageOf(b, s.Process)
		time.Sleep(period)
		return (usageOf(b, s.Process).cpuSeconds - before.cpuSeconds) / period.Seconds() * 100
	})
	cluster.Produce(b, "quiet", string(orderJSON(7)))
	testkit.Must(b, clients.Wait())
	r.under(5, "Those and 500 idle streams: CPU in all", median(percent[0]), "% of a core")
}
