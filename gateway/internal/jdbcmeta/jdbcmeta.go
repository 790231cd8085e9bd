// Package jdbcmeta builds the result sets of JDBC's DatabaseMetaData from an engine's catalog.
//
// Each exported name is, or returns, the session.Task of one JDBC method, with that method's columns and order.
// Start reading at listing, which most of them are built on.
package jdbcmeta

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
	"github.com/tailgate-sql/tailgate/session"
)

// listing returns a task that makes a result of the rows that listRows gives. Catalog is the optional interface that
// listRows needs of the engine's session. An engine that lacks it gets an error which names what cannot be listed.
func listing[Catalog any](
	what string, schema *arrow.Schema, listRows func(context.Context, Catalog) ([][]any, error),
) session.Task {
	return func(ctx context.Context, backend engine.Session) (engine.Result, error) {
		catalog, ok := backend.(Catalog)
		if !ok {
			return nil, engine.Errorf(engine.Unsupported, "This engine cannot list its %s", what)
		}
		rows, err := listRows(ctx, catalog)
		if err != nil {
			return nil, err
		}
		return engine.NewResult(arrowrows.Build(schema, rows)), nil
	}
}

var columnTypes = map[string]arrow.DataType{
	"":         arrow.BinaryTypes.String,
	"boolean":  arrow.FixedWidthTypes.Boolean,
	"tinyint":  arrow.PrimitiveTypes.Int8,
	"smallint": arrow.PrimitiveTypes.Int16,
	"int":      arrow.PrimitiveTypes.Int32,
}

// parseSchema reads a list of columns, each NAME for a string or NAME:type.
func parseSchema(list string) *arrow.Schema {
	var fields []arrow.Field
	for column := range strings.FieldsSeq(list) {
		name, typeName, _ := strings.Cut(column, ":")
		fields = append(fields, arrow.Field{Name: name, Type: columnTypes[typeName], Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func compareTables(a, b engine.TableName) int {
	return cmp.Or(cmp.Compare(a.Catalog, b.Catalog), cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}
