package gateway

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/procfs"

	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/version"
	"github.com/tailgate-sql/tailgate/session"
)

// metrics has a registry of its own, so that an embedding program can run several servers.
// Every label's values come from the program or its configuration, or have a cap.
type metrics struct {
	server                               *Server
	started                              time.Time
	registry                             *prometheus.Registry
	connections, activeFetches, reloadOK prometheus.Gauge
	calls, logins, ended                 *prometheus.CounterVec
	sentBytes, fetchTimeouts             prometheus.Counter
	queueWaits, firstRows                *prometheus.HistogramVec
	fetchWaits                           prometheus.Histogram
	// These are read back for the console.
	fetchedRows, operations, failures, firstRowCount, firstRowTime atomic.Int64
}

// waits run from a millisecond to four minutes, since a Flink job can take that long to start.
var waits = prometheus.ExponentialBuckets(0.001, 4, 10)

func newMetrics(s *Server) *metrics {
	m := &metrics{server: s, started: time.Now(), registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stateCollector{s})
	add := promauto.With(m.registry)
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histograms := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: waits}, labels)
	}
	m.connections = gauge("tailgate_connections", "Open client connections.")
	m.activeFetches = gauge("tailgate_active_fetches", "Fetches of rows in progress, which is mostly waiting.")
	m.reloadOK = gauge("tailgate_config_last_reload_successful", "0 if the last reload was refused.")
	m.calls = counters("tailgate_calls_total", "Protocol calls answered.", "method", "outcome")
	m.logins = counters("tailgate_logins_total", "Credentials that were checked.", "outcome")
	m.ended = counters("tailgate_ended_operations_total", "Operations that have let go of their engine.", "engine", "outcome")
	m.sentBytes = counters("tailgate_sent_bytes_total", "Bytes of the replies to protocol calls.").WithLabelValues()
	m.fetchTimeouts = counters("tailgate_fetch_timeouts_total", "Fetches that ended in the fetch timeout.").WithLabelValues()
	m.queueWaits = histograms("tailgate_queue_wait_seconds", "How long operations waited to be admitted.", "engine")
	m.firstRows = histograms("tailgate_first_row_seconds", "From a statement's arrival to its engine's first row.", "engine")
	m.fetchWaits = add.NewHistogram(prometheus.HistogramOpts{Name: "tailgate_fetch_wait_seconds", Help: "How long fetches of rows took.", Buckets: waits})
	add.NewCounterFunc(prometheus.CounterOpts{Name: "tailgate_fetched_rows_total", Help: "Result rows sent to clients."},
		func() float64 { return float64(m.fetchedRows.Load()) })
	build := prometheus.Labels{"version": version.Number, "revision": version.Revision()}
	add.NewGauge(prometheus.GaugeOpts{Name: "tailgate_build_info", Help: "Always 1.", ConstLabels: build}).Set(1)
	m.reloadOK.Set(1)

	// A series that appears only with its first event hides that event from rate().
	for _, outcome := range []string{audit.OK, audit.Refused, audit.Failed} {
		m.logins.WithLabelValues(outcome)
	}
	for name := range s.options.Config.Engines {
		m.queueWaits.WithLabelValues(name)
		m.firstRows.WithLabelValues(name)
		for _, outcome := range []string{audit.OK, audit.Refused, audit.Failed, audit.Cancelled} {
			m.ended.WithLabelValues(name, outcome)
		}
	}
	return m
}

func (m *metrics) Admitted(engine string, waited time.Duration) {
	m.queueWaits.WithLabelValues(engine).Observe(waited.Seconds())
}

func (m *metrics) FirstRow(engine string, after time.Duration) {
	m.firstRows.WithLabelValues(engine).Observe(after.Seconds())
	m.firstRowCount.Add(1)
	m.firstRowTime.Add(int64(after))
}

func (m *metrics) Ended(engine, outcome string) {
	m.ended.WithLabelValues(engine, outcome).Inc()
	if m.operations.Add(1); outcome == audit.Failed {
		m.failures.Add(1)
	}
}

func (m *metrics) overview() adminapi.Overview {
	s := m.server
	stats := s.sessions.Stats()
	overview := adminapi.Overview{
		Time: time.Now().UTC(), Started: m.started.UTC(), Sessions: stats.Sessions, Queued: stats.Queued,
		BufferBytes: s.budget.Usage().Memory, BudgetBytes: int64(s.options.Config.Fetch.Memory),
		Operations: m.operations.Load(), Failures: m.failures.Load(), Rows: m.fetchedRows.Load(),
		FirstRows: m.firstRowCount.Load(), FirstRowSeconds: time.Duration(m.firstRowTime.Load()).Seconds(),
	}
	overview.SpillBytes = s.budget.Usage().Disk
	for _, o := range s.sessions.Operations(session.Viewer{Admin: true}) {
		if _, state := o.Phase(); state == adminapi.Running {
			overview.Running++
		} else if state == adminapi.Streaming {
			overview.Streams++
		}
	}
	// Without /proc it stays zero.
	if process, err := procfs.Self(); err == nil {
		status, _ := process.Stat()
		overview.ResidentBytes = int64(status.ResidentMemory())
	}
	return overview
}
