//go:build interop

package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// isolationCost is how many times as long work may take in a worker process.
const isolationCost = 1.25

// isolations are the two sides, ours first.
var isolations = []string{"process", "none"}

func isolationFlags(b *testing.B, isolation string, more ...string) []string {
	file := harness.ConfigFile(b, "engines: {local: {type: duckdb, isolation: "+isolation+"}}")
	return append([]string{"--config", file}, more...)
}

// besideNoIsolation adds a row for the medians of the two sides.
func (r *report) besideNoIsolation(work, unit string, all [][]float64) {
	r.atMost(isolationCost,
		comparison{work: work, unit: unit, peer: "`isolation: none`", ours: median(all[0]), theirs: median(all[1])})
}

// compareIsolation measures what worker processes cost.
func compareIsolation(b *testing.B, r *report) {
	client := startBenchClient(b)
	b.Run("launch", func(b *testing.B) { measureIsolatedLaunch(b, r, client) })
	b.Run("jdbc", func(b *testing.B) { compareIsolatedJDBC(b, r, client) })
	b.Run("kafka", func(b *testing.B) { compareIsolatedDelay(b, r) })
}

func measureIsolatedLaunch(b *testing.B, r *report, client benchClient) {
	const settlingTime = 2 * time.Second
	client.TB = b
	// With a copy, no other process shares the program's pages.
	copied := filepath.Join(b.TempDir(), "tailgate")
	testkit.Equal(b, testkit.Start(b, harness.Command(b, "cp", harness.Binary(b), copied)).Wait(b), 0)
	launch := func(isolation string) func() []float64 {
		return func() []float64 {
			command := harness.Command(b, copied, harness.ServeArguments(isolationFlags(b, isolation)...)...)
			began := time.Now()
			s := harness.ServeCommand(b, command)
			defer s.Kill()
			client.selectOne(contender{s.Process, s.Address, false}, 1)
			elapsed := time.Since(began)
			time.Sleep(settlingTime)
			return []float64{elapsed.Seconds() * 1000, harness.ProportionalMiB(b, s.Process)}
		}
	}
	all := inWarmTurns(launch(isolations[0]), launch(isolations[1]))
	r.under(300, "Launch to first answer, with a worker", medianBy(all[0], column(0)), "ms")
	r.explain("The same with `isolation: none`", medianBy(all[1], column(0)), "ms")
	r.under(110, "Idle PSS, with a worker", medianBy(all[0], column(1)), "MiB")
	r.explain("The same with `isolation: none`", medianBy(all[1], column(1)), "MiB")
}

func compareIsolatedJDBC(b *testing.B, r *report, client benchClient) {
	const warmUps, queries = 5000, 1000
	client.TB = b
	rows := duel{client: client}.fetcher(plainRows, bulkRows)
	var selects, fetches []func() float64
	for _, isolation := range isolations {
		server := startTailgate(b, isolationFlags(b, isolation)...)
		client.selectOne(server, warmUps)
		selects = append(selects, func() float64 { return client.selectOne(server, queries) })
		fetches = append(fetches, func() float64 { return rows.from(server)().seconds })
	}
	r.besideNoIsolation("`SELECT 1` in a worker, p50", "ms", inWarmTurns(selects...))
	r.besideNoIsolation("2 million rows from a worker", "s", inWarmTurns(fetches...))
}

func compareIsolatedDelay(b *testing.B, r *report) {
	cluster := servers.StartKafka(b)
	warmUp(b, cluster)
	topics := 0
	var sides []func() float64
	for _, isolation := range isolations {
		s := harness.Serve(b, isolationFlags(b, isolation, "--kafka", cluster.Broker)...)
		sides = append(sides, func() float64 {
			topics++
			topic := fmt.Sprint("isolated", topics)
			cluster.CreateTopic(b, topic, 1)
			reader := readThrough(b, s, cluster, topic)
			defer reader.close()
			return median(timeRecordsLive(b, cluster, topic, reader))
		})
	}
	r.besideNoIsolation("Kafka record to row through a worker, p50", "ms", inTurns(sides...))
}
