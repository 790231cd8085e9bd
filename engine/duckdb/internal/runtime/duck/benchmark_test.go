package duck

import (
	"flag"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var query = flag.String("query", "SELECT range, range::TEXT FROM range(2000000)", "what BenchmarkArrowBatches runs")

func cpuNanos(b *testing.B) float64 {
	var usage syscall.Rusage
	testkit.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkArrowBatches makes a query's batches and drops them, which is the least that serving it can cost.
func BenchmarkArrowBatches(b *testing.B) {
	db, err := Open("", nil)
	testkit.Must(b, err)
	defer db.Close()
	conn, err := db.Connect()
	testkit.Must(b, err)
	defer conn.Close()
	// A larger buffer takes no less time.
	testkit.Must(b, conn.Exec(b.Context(), "SET streaming_buffer_size = '64KB'"))
	before, count := cpuNanos(b), int64(0)
	for b.Loop() {
		statement, err := conn.Prepare(b.Context(), *query)
		testkit.Must(b, err)
		rows, err := statement.RunOnce(b.Context())
		testkit.Must(b, err)
		for batch, err := rows.Next(b.Context()); !eof.Is(err); batch, err = rows.Next(b.Context()) {
			testkit.Must(b, err)
			count += batch.NumRows()
			batch.Release()
		}
		rows.Close()
	}
	testkit.Equal(b, count > 0, true)
	b.ReportMetric((cpuNanos(b)-before)/float64(count), "cpu-ns/row")
}
