package plan

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
	"github.com/tailgate-sql/tailgate/internal/sqltext"
)

const marker = "stand-in for the stream "

// StandIn returns a query with a stream's columns, which Analyse takes for that stream.
// DuckDB cannot serialise a plan that calls a table function of the C API. Running the query is an error.
func StandIn(definition string, fields []column.Field) string {
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = "NULL::" + typeSQL(field.Type) + " AS " + sqltext.QuoteName(field.Name)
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

var typeNames = map[column.Kind]string{
	column.Boolean: "BOOLEAN", column.TinyInt: "TINYINT", column.SmallInt: "SMALLINT", column.Int: "INTEGER", column.BigInt: "BIGINT",
	column.Float: "FLOAT", column.Double: "DOUBLE", column.Date: "DATE", column.Time: "TIME", column.Timestamp: "TIMESTAMP",
	column.TimestampNanos: "TIMESTAMP_NS", column.TimestampZoned: "TIMESTAMPTZ", column.String: "VARCHAR", column.Bytes: "BLOB",
}

func typeSQL(t column.Type) string {
	inner := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		if inner[i] = typeSQL(field.Type); t.Kind == column.Struct {
			inner[i] = sqltext.QuoteName(field.Name) + " " + inner[i]
		}
	}
	switch t.Kind {
	case column.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case column.List:
		return inner[0] + "[]"
	case column.Map:
		return "MAP(" + strings.Join(inner, ", ") + ")"
	case column.Struct:
		return "STRUCT(" + strings.Join(inner, ", ") + ")"
	}
	return typeNames[t.Kind]
}
