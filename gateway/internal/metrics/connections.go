package metrics

import (
	"github.com/tailgate-sql/tailgate/gateway/internal/connlimit"
)

// RequestRefused counts a request that was refused for its size, without being read.
func (m *Metrics) RequestRefused() { m.oversized.Inc() }

func (c stateCollector) collectConnections(out scrape) {
	for port, listener := range c.Ports {
		stats := listener.Stats()
		out.gauge("tailgate_logged_in_connections",
			"Connections that count under limits.connections.", int64(stats.LoggedIn), "port", port)
		out.gauge("tailgate_connection_limit",
			"The setting limits.connections, or 0 for none.", int64(stats.Limits.Connections), "port", port)
		out.gauge("tailgate_pending_logins", "Connections that have not logged in.", int64(stats.Pending), "port", port)
		for _, reason := range connlimit.Reasons {
			out.counter("tailgate_refused_connections_total", "Connections that a limit has refused or closed.",
				stats.Refused[reason], "port", port, "limit", string(reason))
		}
	}
}
