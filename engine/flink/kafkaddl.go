package flink

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// withStartupMode gives a Kafka table the embedded engine's default, so that its definition can move here unchanged.
// It leaves alone any table that Flink could read as it is: Flink's own default needs a consumer group.
func withStartupMode(statement sqltext.Tokens, log func(string)) sqltext.Tokens {
	if change, ok := statement.Definition(); !ok || change.Kind != "TABLE" || change.Dropped || statement.Outermost().Contains("LIKE") {
		return statement
	}
	connectorEnd := -1
	for r := statement.Reader(); !r.Done(); {
		key := r.Next()
		if key.Kind != sqltext.String || !r.Accept("=") {
			continue
		}
		switch strings.ToLower(key.Value) {
		case "scan.startup.mode", "properties.group.id":
			return statement
		case "connector":
			if r.Peek().Value == "kafka" && connectorEnd < 0 {
				connectorEnd = len(statement) - len(r.Rest()) + 1
			}
		}
	}
	if connectorEnd < 0 {
		return statement
	}
	const option = "'scan.startup.mode'='earliest-offset'"
	log("The table names neither a startup mode nor a consumer group, so it gets " + option + ".")
	return slices.Insert(statement, connectorEnd, sqltext.Verbatim(", "+option))
}
