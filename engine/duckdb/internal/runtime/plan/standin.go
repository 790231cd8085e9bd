package plan

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// marker starts the argument by which a stand-in is known in a plan. The stream's definition follows it.
const marker = "stand-in for the stream "

// StandIn returns a query with a stream's columns, which Analyse takes for that stream, or for a table if the
// definition is empty. Running the query is an error.
//
// It is needed because DuckDB cannot serialise a plan that calls a table function of the C API, as a stream does.
func StandIn(definition string, fields []sqltype.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = "NULL::" + field.Type.SQL() + " AS " + sqltext.QuoteName(field.Name)
	}
	const query = "SELECT %s FROM system.main.repeat(%s, 1) WHERE system.main.error('a stand-in for a stream was run')"
	return fmt.Sprintf(query, strings.Join(columns, ", "), sqltext.QuoteString(marker+definition))
}

// standsFor returns the definition of the stream if the operator is the scan of a stand-in, and otherwise "".
func (op *operator) standsFor() string {
	if len(op.Parameters) == 0 {
		return ""
	}
	text, _ := op.Parameters[0].Value.(string)
	if definition, marked := strings.CutPrefix(text, marker); marked {
		return definition
	}
	return ""
}
