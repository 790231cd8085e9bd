package integration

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

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

var soakTime = flag.Duration("soak", 10*time.Minute, "length of BenchmarkMemorySoak")

const fiveColumns = "SELECT range AS id, range * 1.5::DOUBLE, lpad(range::TEXT, 20, 'x'), (range / 100)::DECIMAL(18,2), make_timestamp((1700000000 + range) * 1000000) FROM range(%d)"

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
			if row[0] != from+seen || len(row) > 2 && strings.TrimLeft(row[2].(string), "x") != strconv.FormatInt(from+seen, 10) {
				return seen, fmt.Errorf("row %d is %v", from+seen, row)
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
		s := serve(b)
		testkit.Must(b, readWhole(b.Context(), s.connect()(fmt.Sprintf(fiveColumns, rows)), 0, rows))
		testkit.Equal(b, s.metric("tailgate_spilled_bytes_total"), 0)
		return usageOf(b, s.Process).peakMiB
	}
	small, large := peak(10_000_000), peak(100_000_000)
	b.ReportMetric(small, "MiB-10M")
	b.ReportMetric(large, "MiB-100M")
	b.ReportMetric(large/small, "ratio")
}

func BenchmarkMemoryOfStalledClients(b *testing.B) {
	const clients = 200
	s := serve(b, "--config", writeFile(b, b.TempDir(), "tailgate.yaml", "engines: {local: {type: duckdb, memory: 256MiB}}"))
	probe := s.connect()
	latency := func() float64 {
		times := make([]float64, 501)
		for i := range times {
			started := time.Now()
			testkit.Must(b, readWhole(b.Context(), probe("SELECT 0::BIGINT"), 0, 1))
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
			client, err := thrift.Connect(b.Context(), thrift.Endpoint{Address: s.address}, nil)
			if err == nil {
				results[i], err = submitAndWait(b.Context(), client, fmt.Sprintf(fiveColumns, 10_000_000_000))
			}
			return err
		})
	}
	testkit.Must(b, opening.Wait())
	testkit.Eventually(b, "every window is full", func() bool {
		return s.metric("tailgate_result_buffer_bytes")+s.metric("tailgate_spill_bytes") > clients*3.8e6
	})
	loaded := latency()
	b.ReportMetric(usageOf(b, s.Process).peakMiB, "MiB-peak")
	b.ReportMetric(s.metric("tailgate_spill_bytes")/(1<<20), "MiB-on-disk")
	b.ReportMetric(idle, "ms-idle")
	b.ReportMetric(loaded/idle, "latency-ratio")
	for _, result := range results {
		_, err := readCounting(b.Context(), result, 0, 70_000)
		testkit.Must(b, err)
	}
}

const soakRecords = 20_000

// soakRound is one client's visit. Ending its context in a call drops the socket, as a killed client does.
func soakRound(ctx context.Context, address string, random *rand.Rand) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	settings := map[string]string{"tailgate.result.spool": fmt.Sprint(random.IntN(6) == 0)}
	client, err := thrift.Connect(ctx, thrift.Endpoint{Address: address, User: fmt.Sprint("user", random.IntN(8))}, settings)
	if err != nil {
		return err
	}
	total, isStream := []int64{1, 1000, 100_000, 400_000}[random.IntN(4)], random.IntN(5) == 0
	sql := fmt.Sprintf(fiveColumns, total)
	if isStream {
		total, sql = soakRecords, "SELECT `offset`, key, value FROM kafka.numbers"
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
	cluster, directory := kafkatest.StartFake(b), b.TempDir()
	cluster.CreateTopic(b, "numbers", 1)
	values := make([]string, soakRecords)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	cluster.Produce(b, "numbers", values...)
	s := serve(b, "--kafka", cluster.Broker, "--data-dir", directory, "--config", writeFile(b, b.TempDir(), "tailgate.yaml",
		"{log: {level: warn}, fetch: {idle_flush: 3s}, session: {disconnected_timeout: 5s}, limits: {queries: 8, streams: 24}}"))
	s.sql("SELECT * FROM kafka.numbers LIMIT 1")
	s.awaitMetric("tailgate_connections", 0)
	awaitBaseline := s.watchSockets()

	var rounds atomic.Int64
	clients, ctx := errgroup.WithContext(b.Context())
	for i, deadline := uint64(0), time.Now().Add(*soakTime); i < 48; i++ {
		clients.Go(func() (err error) {
			for random := rand.New(rand.NewPCG(i, 4)); err == nil && time.Now().Before(deadline); rounds.Add(1) {
				err = soakRound(ctx, s.address, random)
			}
			return err
		})
	}
	testkit.Must(b, clients.Wait())
	for name := range strings.FieldsSeq("sessions open_operations queued_operations result_buffer_bytes reserved_bytes spill_bytes") {
		s.awaitMetric("tailgate_"+name, 0)
	}
	awaitBaseline()
	testkit.Equal(b, spillFiles(b, directory), 0)
	b.ReportMetric(float64(rounds.Load()), "results")
	b.ReportMetric(s.metric("tailgate_fetched_rows_total"), "rows")
	b.ReportMetric(s.metric("tailgate_spilled_bytes_total")/(1<<20), "MiB-spilled")
	b.ReportMetric(usageOf(b, s.Process).peakMiB, "MiB-peak")
	s.quitWithNoGoroutineLeft()
}
