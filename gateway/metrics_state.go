package gateway

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/session"
)

// stateCollector reads at each scrape what other parts keep for themselves.
type stateCollector struct{ *Server }

// Describe says nothing, because which series there are depends on the configuration.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

// scrape takes labels as pairs of a name and a value.
type scrape chan<- prometheus.Metric

func (s scrape) add(kind prometheus.ValueType, name, help string, value int64, labels []string) {
	constant := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		constant[labels[i]] = labels[i+1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, constant), kind, float64(value))
}

func (s scrape) gauge(name, help string, value int64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s scrape) counter(name, help string, value int64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, value, labels)
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (c stateCollector) Collect(samples chan<- prometheus.Metric) {
	out := scrape(samples)
	out.gauge("tailgate_stopping", "1 while the server drains.", oneIf(c.stopping.Load()))
	if c.registration != nil {
		out.gauge("tailgate_zookeeper_registered", "1 while the server is known to have its node in ZooKeeper.", oneIf(c.registration.Registered()))
	}
	c.collectWork(out)
	c.collectMemory(out)
	for _, s := range c.sessions.Streams() {
		labels := []string{"engine", s.Engine, "stream", s.Stream}
		out.counter("tailgate_stream_rows_total", "Rows that queries have read from a stream.", s.Rows, labels...)
		out.counter("tailgate_stream_skipped_messages_total", "Malformed messages that queries have skipped.", s.Skipped, labels...)
		out.gauge("tailgate_stream_lag_records", "Records that the slowest running query has yet to read.", s.Lag, labels...)
	}
	for _, counts := range c.audit.Counts() {
		out.counter("tailgate_audit_written_events_total", "Audit events that a sink has stored.", counts.Written, "sink", counts.Sink)
		out.counter("tailgate_audit_dropped_events_total", "Audit events that were lost because a sink's buffer was full.", counts.Dropped, "sink", counts.Sink)
	}
	for _, e := range c.engineHealth() {
		out.gauge("tailgate_engine_up", "1 if the engine can take a session.", oneIf(e.Healthy), "engine", e.Name)
		for _, b := range e.Backends {
			labels := []string{"engine", e.Name, "backend", b.Address}
			out.gauge("tailgate_backend_up", "1 if the backend answers.", oneIf(b.Healthy), labels...)
			out.gauge("tailgate_backend_active", "0 if the backend is draining, or an admin has masked it.", oneIf(b.Mode == string(engine.Active)), labels...)
			out.gauge("tailgate_backend_sessions", "Sessions on the backend.", int64(b.Sessions), labels...)
		}
	}
}

func (c stateCollector) collectWork(out scrape) {
	stats := c.sessions.Stats()
	out.gauge("tailgate_sessions", "Open sessions.", int64(stats.Sessions))
	out.gauge("tailgate_open_operations", "Operations that have a handle.", int64(stats.Operations))
	out.gauge("tailgate_running_operations", "Operations that occupy an engine.", int64(stats.Running))
	out.gauge("tailgate_queued_operations", "Operations that wait to be admitted.", int64(stats.Queued))
	out.gauge("tailgate_queue_capacity", "The setting limits.queue.", int64(c.current.Load().config.Limits.Queue))
	out.gauge("tailgate_reserved_bytes", "Minimum buffers of the admitted operations.", stats.Reserved)
	counts := map[[2]string]int64{}
	for _, o := range c.sessions.Operations(session.Viewer{Admin: true}) {
		name, state := o.Phase()
		counts[[2]string{name, state}]++
	}
	for name := range c.engines {
		for _, state := range adminapi.States {
			out.gauge("tailgate_operations", "Operations that have a handle, by engine and state.", counts[[2]string{name, state}], "engine", name, "state", state)
		}
	}
}

func (c stateCollector) collectMemory(out scrape) {
	limits := c.options.Config.Fetch
	usage := c.budget.Usage()
	out.gauge("tailgate_result_buffer_bytes", "Size of the rows and logs in memory.", usage.Memory)
	out.gauge("tailgate_result_buffer_limit_bytes", "The setting fetch.memory.", int64(limits.Memory))
	out.gauge("tailgate_spill_bytes", "Size of the spill files.", usage.Disk)
	out.gauge("tailgate_spill_limit_bytes", "The setting fetch.disk.", int64(limits.Disk))
	out.counter("tailgate_spilled_bytes_total", "Bytes written to spill files.", usage.DiskWritten)
}
