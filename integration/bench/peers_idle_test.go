//go:build interop

package bench

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const idleSessions, idleStreams = 2000, 500

// openIdleSessions opens sessions that each have a connection of their own, and have run a query.
func openIdleSessions(b *testing.B, s *harness.Server, count int) {
	for range count {
		query := s.Connect().Run("SELECT 1")
		// The collector would close the connection.
		b.Cleanup(func() { runtime.KeepAlive(query) })
		rows, err := query.Fetch(b.Context(), 1)
		testkit.Must(b, err)
		testkit.Equal(b, rows, [][]any{{int32(1)}})
		testkit.Must(b, query.Close(b.Context()))
	}
}

func measureIdleSessions(b *testing.B, r *report) {
	perSession := inTurns(func() float64 {
		s := harness.Serve(b)
		defer s.Kill()
		openIdleSessions(b, s, 1)
		before := harness.UsageOf(b, s.Process)
		openIdleSessions(b, s, idleSessions)
		testkit.Equal(b, s.Metric("tailgate_connections"), idleSessions+1)
		return (harness.UsageOf(b, s.Process).ResidentMiB - before.ResidentMiB) * 1024 / idleSessions
	})
	r.under(100, "2,000 idle sessions: RSS for each", median(perSession[0]), "KiB")
}

// measureIdleStreams has a client waiting in a fetch of each stream. A record at the end shows that all were alive.
func measureIdleStreams(b *testing.B, r *report, cluster *kafkatest.Cluster) {
	// Idle streams ask their brokers together, every nine seconds.
	const settlingTime, period = 15 * time.Second, 18 * time.Second
	cluster.CreateTopic(b, "quiet", 1)
	s := harness.Serve(b, "--kafka", cluster.Broker)
	s.Connect().Run(ordersDDL(cluster, "quiet"))
	openIdleSessions(b, s, idleSessions)
	ctx, cancel := context.WithTimeout(b.Context(), 10*time.Minute)
	var clients errgroup.Group
	defer func() { _ = clients.Wait() }()
	defer cancel()
	for range idleStreams {
		stream := s.Connect().Run(fmt.Sprintf(liveQuery, "quiet"))
		clients.Go(func() error {
			rows, err := stream.Fetch(ctx, 10)
			if err == nil && (len(rows) != 1 || rows[0][0] != int64(7)) {
				err = fmt.Errorf("got the rows %v", rows)
			}
			return err
		})
	}
	s.AwaitMetric("tailgate_active_fetches", idleStreams)
	testkit.Equal(b, s.Metric("tailgate_connections") >= idleSessions+idleStreams, true)
	time.Sleep(settlingTime)
	percent := inTurns(func() float64 {
		before := harness.UsageOf(b, s.Process)
		time.Sleep(period)
		return (harness.UsageOf(b, s.Process).CPUSeconds - before.CPUSeconds) / period.Seconds() * 100
	})
	cluster.Produce(b, "quiet", string(orderJSON(7)))
	testkit.Must(b, clients.Wait())
	r.under(5, "Those and 500 idle streams: CPU in all", median(percent[0]), "% of a core")
}
