package flink

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// defaultStartupMode is where the embedded engine starts to read a topic.
const defaultStartupMode = "'scan.startup.mode'='earliest-offset'"

// withStartupMode gives a Kafka table the embedded engine's default, so that its definition can move here unchanged.
// It leaves alone any table that Flink could read as it is: Flink's own default needs a consumer group.
func withStartupMode(statement sqltext.Tokens, log func(string)) sqltext.Tokens {
	definition, ok := statement.Definition()
	createsTable := ok && definition.Kind == "TABLE" && !definition.Dropped
	// With LIKE, a table has options that cannot be seen here.
	if !createsTable || statement.Outermost().Contains("LIKE") {
		return statement
	}
	// afterConnector is the index of the token that follows 'connector' = 'kafka'.
	afterConnector := -1
	for r := statement.Reader(); !r.Done(); {
		key := r.Next()
		if key.Kind != sqltext.String || !r.Accept("=") {
			continue
		}
		switch strings.ToLower(key.Value) {
		case "scan.startup.mode", "properties.group.id":
			return statement
		case "connector":
			if r.Peek().Value == "kafka" && afterConnector < 0 {
				afterConnector = len(statement) - len(r.Rest()) + 1
			}
		}
	}
	if afterConnector < 0 {
		return statement
	}
	log("The table names neither a startup mode nor a consumer group, so it gets " + defaultStartupMode + ".")
	return slices.Insert(statement, afterConnector, sqltext.Verbatim(", "+defaultStartupMode))
}
