package duckdb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// insertIntoStream takes over an INSERT that DuckDB has refused because its target is a view, so that other INSERTs cost no lookup.
// If that view is no stream, the refusal stands.
func (s *session) insertIntoStream(ctx context.Context, script hivesql.Script, request engine.Request, refusal error) (engine.Result, error) {
	insert, isInsert := hivesql.ParseInsert(script.Main)
	if !isInsert {
		return nil, refusal
	}
	if s.isInTransaction() {
		// The refusal has aborted it, so nothing can be looked up.
		return nil, engine.Errorf(engine.Unsupported, "%s is a view or a Kafka table. Rows that are written to Kafka cannot be rolled back, so no transaction takes them",
			strings.Join(insert.Table, "."))
	}
	table, err := s.find(ctx, insert.Table)
	switch {
	case err != nil:
		return nil, err
	case table == nil || table.stream == nil:
		return nil, refusal
	case insert.HasTableClauses():
		return nil, engine.Errorf(engine.Unsupported, "An INSERT into a Kafka table takes no BY NAME, DEFAULT VALUES, ON CONFLICT or RETURNING")
	}
	sink, err := s.clusters.OpenSink(ctx, *table.stream, insert.Columns, request.Log)
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	if script.Main, err = s.selectAs(ctx, insert, sink.Fields()); err != nil {
		return nil, err
	}
	rows, err := s.runInDuckDB(ctx, script, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close(ctx) }()
	if rows.Info().Unbounded {
		return nil, engine.Errorf(engine.Unsupported, "An INSERT needs a query that ends: give it a LIMIT, or bound its stream with %s", boundedHint)
	}
	if err := writeAll(ctx, rows, sink); err != nil {
		return nil, withWritten(err, sink.Written(), request.Log)
	}
	return engine.NewUpdateResult(sink.Written()), nil
}

func writeAll(ctx context.Context, rows engine.Result, sink *stream.Sink) error {
	for {
		batch, err := rows.Next(ctx)
		if eof.Is(err) {
			return nil
		} else if err != nil {
			return err
		}
		err = sink.Write(ctx, batch.Rows)
		if batch.Rows.Release(); err != nil {
			return err
		}
	}
}

// withWritten also logs the count, since the client of a cancelled statement gets another error.
func withWritten(err error, written int64, log func(string)) error {
	if written == 0 {
		return err
	}
	note := fmt.Sprintf("%d rows had been written, and stay in the topic.", written)
	log(note)
	if failure, isKnown := errors.AsType[*engine.Error](err); isKnown {
		noted := *failure
		noted.Message += "\n" + note
		return &noted
	}
	return err
}

// selectAs makes a query of the INSERT's rows, with the types of the fields.
func (s *session) selectAs(ctx context.Context, insert hivesql.Insert, fields []column.Field) (sqltext.Tokens, error) {
	types, names := make([]string, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		types[i], names[i] = field.Type.SQL(), field.Name
	}
	miscounted := func(count int) error {
		return engine.Errorf(engine.Invalid, "The INSERT gives %d values for the %d columns %s", count, len(names), strings.Join(names, ", "))
	}
	if rows := insert.Values(); rows != nil {
		if i := slices.IndexFunc(rows, func(row []sqltext.Tokens) bool { return len(row) != len(fields) }); i >= 0 {
			return nil, miscounted(len(rows[i]))
		}
		return insert.CastValues(rows, types), nil
	}
	sql, err := standardSQL(insert.Select("*"))
	if err != nil {
		return nil, err
	}
	described, err := s.lookUp(ctx, "DESCRIBE "+sql)
	if err != nil {
		return nil, err
	} else if len(described) != len(fields) {
		return nil, miscounted(len(described))
	}
	for i := range types {
		types[i] = fmt.Sprintf("CAST(#%d AS %s) AS %s", i+1, types[i], sqltext.QuoteName(names[i]))
	}
	return insert.Select(strings.Join(types, ", ")), nil
}
