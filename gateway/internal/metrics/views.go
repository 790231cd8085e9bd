package metrics

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sessions/ledger"
	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
)

// maxViewLabel is the most bytes of a view's name that a label has.
const maxViewLabel = 255

// collectViews gives series for each materialized view. The engine's max_views bounds their number.
func (c stateCollector) collectViews(out scrape) {
	for name, views := range c.Ledgers {
		counts := map[upkeep.State]int64{}
		for _, view := range views.Views() {
			counts[view.State]++
			collectView(out, name, view)
		}
		for _, state := range upkeep.States {
			out.gauge("tailgate_views", "Materialized views, by engine and state.",
				counts[state], "engine", name, "state", string(state))
		}
	}
}

func collectView(out scrape, engineName string, view ledger.Entry) {
	labels := []string{"engine", engineName, "tenant", tenantLabel(view.Database), "view", viewLabel(view.Name)}
	for _, state := range upkeep.States {
		out.gauge("tailgate_view_state", "1 for the state that the materialized view is in.",
			oneIf(view.State == state), append([]string{"state", string(state)}, labels...)...)
	}
	out.gauge("tailgate_view_lag_records", "Records that the materialized view has yet to read.", view.Lag, labels...)
	out.gauge("tailgate_view_rows", "Rows in the materialized view.", view.Rows, labels...)
	out.counter("tailgate_view_skipped_messages_total",
		"Malformed messages that the materialized view has skipped.", view.Skipped, labels...)
	out.counter("tailgate_view_late_records_total",
		"Records that came after the materialized view had closed their window.", view.Late, labels...)
	if !view.UpdatedAt.IsZero() {
		out.gauge("tailgate_view_last_update_timestamp_seconds",
			"When the materialized view last committed records.", view.UpdatedAt.Unix(), labels...)
	}
}

// tenantLabel returns the hash that ends the name of a tenant's directory, since no label may hold a user's name.
func tenantLabel(database string) string { return database[strings.LastIndex(database, "-")+1:] }

// viewLabel returns a name that is short and valid. One that had to be changed gets a hash, since two series with
// the same labels would fail the whole scrape.
func viewLabel(name string) string {
	label := strings.ToValidUTF8(name[:min(len(name), maxViewLabel)], "")
	if label == name {
		return name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", label, hash[:8])
}
