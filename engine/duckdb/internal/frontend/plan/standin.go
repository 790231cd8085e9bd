package plan

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const marker = "stand-in for the stream "

// StandIn returns a query with a stream's columns, which Analyse takes for that stream.
// With no definition it is taken for a table. DuckDB cannot serialise a plan that calls a table function of the C API. Running the query is an error.
func StandIn(definition string, fields []column.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = "NULL::" + field.Type.SQL() + " AS " + sqltext.QuoteName(field.Name)
	}
	return fmt.Sprintf("SELECT %s FROM system.main.repeat(%s, 1) WHERE system.main.error('a stand-in for a stream was run')",
		strings.Join(columns, ", "), sqltext.QuoteString(marker+definition))
}

// standsFor returns the definition in a scan made by StandIn, or "".
func standsFor(op *operator) string {
	if len(op.Parameters) == 0 {
		return ""
	}
	text, _ := op.Parameters[0].Value.(string)
	if definition, marked := strings.CutPrefix(text, marker); marked {
		return definition
	}
	return ""
}
