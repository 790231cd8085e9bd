package views

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// show answers SHOW MATERIALIZED VIEWS. r is past those words.
// It leaves out the views that the user may neither read nor change, since an error may quote a message.
func (s *Session) show(ctx context.Context, r sqltext.Reader) (engine.Result, error) {
	isSelected, err := s.client.Catalog.ReadSelection(ctx, r, "MATERIALIZED VIEWS [IN database]")
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, v := range s.manager.all() {
		isVisible := s.mayChange(v) || s.client.Catalog.MayRead(v.MaterializedView)
		if isVisible && isSelected(v.Schema, v.Name) {
			rows = append(rows, rowOf(v))
		}
	}
	return engine.NewResult(arrowrows.Build(showSchema(s.client.Runtime.TimeZone()), rows)), nil
}

func showSchema(zone string) *arrow.Schema {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	return arrow.NewSchema([]arrow.Field{
		{Name: "name", Type: text},
		{Name: "database", Type: text},
		{Name: "owner", Type: text},
		{Name: "state", Type: text},
		{Name: "lag", Type: number, Nullable: true},
		{Name: "rows", Type: number},
		{Name: "last_update", Type: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zone}, Nullable: true},
		{Name: "last_error", Type: text, Nullable: true},
		{Name: "skips_malformed", Type: arrow.FixedWidthTypes.Boolean},
	}, nil)
}

// rowOf returns a view's cells under showSchema.
func rowOf(v *view) []any {
	now := v.snapshot()
	return []any{
		v.Name, v.Schema, v.Owner, string(now.state), nullUnless(now.hasLag, int(now.lag)), int(now.rows),
		nullUnless(!now.updatedAt.IsZero(), now.updatedAt), nullUnless(now.cause != "", now.cause), now.skipsMalformed,
	}
}

func nullUnless(isKnown bool, value any) any {
	if !isKnown {
		return nil
	}
	return value
}
