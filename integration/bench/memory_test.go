package bench

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

var soakTime = flag.Duration("soak", 10*time.Minute, "length of BenchmarkMemorySoak")

const fiveColumns = "SELECT range AS id, range * 1.5::DOUBLE, lpad(range::TEXT, 20, 'x'), " +
	"(range / 100)::DECIMAL(18,2), make_timestamp((1700000000 + range) * 1000000) FROM range(%d)"

func submitAndWait(ctx context.Context, client *thrift.Client, sql string) (*thrift.Operation, error) {
	operation, err := client.Submit(ctx, sql)
	if err == nil {
		_, err = operation.Wait(ctx)
	}
	return operation, err
}

// readCounting checks up to wanted rows: the first column counts from 0, and any third is that number padded.
func readCounting(ctx context.Context, operation *thrift.Operation, from, wanted int64) (seen int64, _ error) {
	for seen < wanted {
		rows, err := operation.Fetch(ctx, int(min(10_000, wanted-seen)))
		if err != nil {
			return seen, err
		}
		for _, row := range rows {
			want := from + seen
			isPadded := len(row) <= 2 || strings.TrimLeft(row[2].(string), "x") == strconv.FormatInt(want, 10)
			if row[0] != want || !isPadded {
				return seen, fmt.Errorf("row %d is %v", want, row)
			}
			seen++
		}
	}
	return seen, nil
}

func readWhole(ctx context.Context, operation *thrift.Operation, from, total int64) error {
	seen, err := readCounting(ctx, operation, from, total-from+1)
	if !errors.Is(err, io.EOF) || from+seen != total {
		return fmt.Errorf("got %d rows of %d, and then: %w", from+seen, total, err)
	}
	return operation.Close(ctx)
}

func BenchmarkMemoryOfALargeResult(b *testing.B) {
	peak := func(rows int64) float64 {
		s := harness.Serve(b)
		testkit.Must(b, readWhole(b.Context(), s.Connect().Run(fmt.Sprintf(fiveColumns, rows)), 0, rows))
		testkit.Equal(b, s.Metric("tailgate_spilled_bytes_total"), 0)
		return harness.UsageOf(b, s.Process).PeakMiB
	}
	small, large := peak(10_000_000), peak(100_000_000)
	b.ReportMetric(small, "MiB-10M")
	b.ReportMetric(large, "MiB-100M")
	b.ReportMetric(large/small, "ratio")
}

func BenchmarkMemoryOfStalledClients(b *testing.B) {
	const clients = 200
	s := harness.ServeYAML(b, "engines: {local: {type: duckdb, memory: 256MiB}}")
	probe := s.Connect()
	latency := func() float64 {
		times := make([]float64, 501)
		for i := range times {
			started := time.Now()
			testkit.Must(b, readWhole(b.Context(), probe.Run("SELECT 0::BIGINT"), 0, 1))
			times[i] = time.Since(started).Seconds() * 1000
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	idle := latency()

	var opening errgroup.Group
	results := make([]*thrift.Operation, clients)
	for i := range results {
		opening.Go(func() error {
			client, err := thrift.Connect(b.Context(), thrift.Endpoint{Address: s.Address}, nil)
			if err == nil {
				results[i], err = submitAndWait(b.Context(), client, fmt.Sprintf(fiveColumns, 10_000_000_000))
			}
			return err
		})
	}
	testkit.Must(b, opening.Wait())
	testkit.Eventually(b, "every window is full", func() bool {
		return s.Metric("tailgate_result_buffer_bytes")+s.Metric("tailgate_spill_bytes") > clients*3.8e6
	})
	loaded := latency()
	b.ReportMetric(harness.UsageOf(b, s.Process).PeakMiB, "MiB-peak")
	b.ReportMetric(s.Metric("tailgate_spill_bytes")/(1<<20), "MiB-on-disk")
	b.ReportMetric(idle, "ms-idle")
	b.ReportMetric(loaded/idle, "latency-ratio")
	for _, result := range results {
		_, err := readCounting(b.Context(), result, 0, 70_000)
		testkit.Must(b, err)
	}
}

const soakRecords = 20_000

// soakRound plays one client's visit. Ending its context in a call drops the socket, as a killed client does.
func soakRound(ctx context.Context, address string, random *rand.Rand) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	settings := map[string]string{"tailgate.result.spool": fmt.Sprint(random.IntN(6) == 0)}
	user := fmt.Sprint("user", random.IntN(8))
	client, err := thrift.Connect(ctx, thrift.Endpoint{Address: address, User: user}, settings)
	if err != nil {
		return err
	}
	total := []int64{1, 1000, 100_000, 400_000}[random.IntN(4)]
	isStream := random.IntN(5) == 0
	sql := fmt.Sprintf(fiveColumns, total)
	if isStream {
		total = soakRecords
		sql = "SELECT `offset`, key, value FROM kafka.numbers"
	}
	operation, err := submitAndWait(ctx, client, sql)
	if err != nil {
		return err
	}
	seen, err := readCounting(ctx, operation, 0, random.Int64N(total))
	if err != nil {
		return err
	}
	// The pause is the load: it is what sends results to disk.
	<-time.After(time.Duration(random.IntN(4)*random.IntN(2000)) * time.Millisecond)
	switch ending := random.IntN(4); {
	case ending == 0:
		time.AfterFunc(time.Duration(random.IntN(3000))*time.Microsecond, kill)
		if _, err := readCounting(ctx, operation, seen, total); ctx.Err() == nil && !errors.Is(err, io.EOF) {
			return err
		}
		// A kill between two calls leaves the socket to this.
		_ = client.Close(ctx)
		return nil
	case ending == 1 || isStream:
		if err := operation.Cancel(ctx); err != nil {
			return err
		}
		if _, err := operation.Fetch(ctx, 1); err == nil || !strings.Contains(err.Error(), "cancelled") {
			return fmt.Errorf("a fetch after a cancel gave: %w", err)
		}
	default:
		if err := readWhole(ctx, operation, seen, total); err != nil {
			return err
		}
	}
	return client.Close(ctx)
}

func BenchmarkMemorySoak(b *testing.B) {
	cluster := kafkatest.StartFake(b)
	directory := b.TempDir()
	cluster.CreateTopic(b, "numbers", 1)
	values := make([]string, soakRecords)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	cluster.Produce(b, "numbers", values...)
	s := harness.ServeYAML(b, `log: {level: warn}
fetch: {idle_flush: 3s}
session: {disconnected_timeout: 5s}
limits: {queries: 8, streams: 24}`, "--kafka", cluster.Broker, "--data-dir", directory)
	s.SQL("SELECT * FROM kafka.numbers LIMIT 1")
	s.AwaitMetric("tailgate_connections", 0)
	awaitBaseline := s.WatchSockets()

	var rounds atomic.Int64
	clients, ctx := errgroup.WithContext(b.Context())
	deadline := time.Now().Add(*soakTime)
	for i := range uint64(48) {
		clients.Go(func() (err error) {
			random := rand.New(rand.NewPCG(i, 4))
			for err == nil && time.Now().Before(deadline) {
				err = soakRound(ctx, s.Address, random)
				rounds.Add(1)
			}
			return err
		})
	}
	testkit.Must(b, clients.Wait())
	for _, name := range []string{
		"sessions", "open_operations", "queued_operations", "result_buffer_bytes", "reserved_bytes", "spill_bytes",
	} {
		s.AwaitMetric("tailgate_"+name, 0)
	}
	awaitBaseline()
	testkit.Equal(b, harness.SpillFiles(b, directory), 0)
	b.ReportMetric(float64(rounds.Load()), "results")
	b.ReportMetric(s.Metric("tailgate_fetched_rows_total"), "rows")
	b.ReportMetric(s.Metric("tailgate_spilled_bytes_total")/(1<<20), "MiB-spilled")
	b.ReportMetric(harness.UsageOf(b, s.Process).PeakMiB, "MiB-peak")
	s.QuitWithNoGoroutineLeft()
}
