package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// ViewInsert is an INSERT whose target the catalog has found to be a view. Topics and Kafka tables are stored as views.
type ViewInsert struct {
	hivesql.Insert
	// Stream is nil for an ordinary view, which takes no rows.
	Stream *stream.Definition
}

// insertIntoView writes the rows of an INSERT to Kafka, or refuses it.
func (s *Session) insertIntoView(
	ctx context.Context, script Script, insert *ViewInsert, request engine.Request,
) (engine.Result, error) {
	// DuckDB must parse the INSERT as the guard saw it, before its parts go into a query: a source that is no query
	// could mean something else there. DuckDB then refuses to bind it, which also aborts a transaction.
	refusal := s.WithConnection(ctx, func(conn *duck.Conn) error {
		prepared, err := conn.Prepare(ctx, script.SQL)
		if err == nil {
			prepared.Close()
		}
		return err
	})
	if refusal == nil {
		// DuckDB binds a statement with a PIVOT only when it runs it. Or another session has put a table in the
		// view's place, which then gets the rows.
		result, err := s.runInDuckDB(ctx, script, request)
		if err == nil {
			return result, nil
		}
		refusal = err
	}
	switch {
	case !isBindError(refusal):
		return nil, refusal
	case s.InTransaction():
		return nil, engine.Errorf(engine.Unsupported, "%s is a view or a Kafka table. Rows that are written to Kafka "+
			"cannot be rolled back, so no transaction takes them", strings.Join(insert.Table, "."))
	case insert.Stream == nil:
		return nil, refusal
	case insert.HasTableClauses():
		return nil, engine.Errorf(engine.Unsupported,
			"An INSERT into a Kafka table takes no BY NAME, DEFAULT VALUES, ON CONFLICT or RETURNING")
	}
	return s.insertIntoStream(ctx, script, insert, request)
}

// isBindError reports whether DuckDB parsed a statement and found it invalid. A syntax error has a SQLSTATE of its own.
func isBindError(err error) bool {
	failure, ok := errors.AsType[*engine.Error](err)
	return ok && failure.Class == engine.Invalid && failure.SQLState == ""
}

// insertIntoStream runs the source of an INSERT as a query, and writes its rows to the stream's topic.
func (s *Session) insertIntoStream(
	ctx context.Context, script Script, insert *ViewInsert, request engine.Request,
) (engine.Result, error) {
	sink, err := s.clusters.OpenSink(ctx, *insert.Stream, insert.Columns, request.Log)
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	source, err := s.selectAs(ctx, insert.Insert, sink.Fields())
	if err != nil {
		return nil, err
	}
	sourceScript, err := NewScript(hivesql.Script{Main: source, AsOf: script.AsOf})
	if err != nil {
		return nil, err
	}
	sourceScript.mustEnd = true
	rows, err := s.runInDuckDB(ctx, sourceScript, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close(ctx) }()
	if err := writeAll(ctx, rows, sink); err != nil {
		return nil, withWrittenCount(err, sink.Written(), request.Log)
	}
	return engine.NewUpdateResult(sink.Written()), nil
}

// selectAs makes a query of the INSERT's rows, with the types of the fields.
func (s *Session) selectAs(ctx context.Context, insert hivesql.Insert, fields []sqltype.Field) (sqltext.Tokens, error) {
	types := make([]string, len(fields))
	for i, field := range fields {
		types[i] = field.Type.SQL()
	}
	if rows, ok := insert.Values(); ok {
		for _, row := range rows {
			if len(row) != len(fields) {
				return nil, wrongValueCount(len(row), fields)
			}
		}
		return insert.CastValues(rows, types), nil
	}
	sql, err := Spell(insert.Select("*"))
	if err != nil {
		return nil, err
	}
	described, err := s.Strings(ctx, "DESCRIBE "+sql)
	if err != nil {
		return nil, err
	}
	if len(described) != len(fields) {
		return nil, wrongValueCount(len(described), fields)
	}
	casts := make([]string, len(fields))
	for i, field := range fields {
		casts[i] = fmt.Sprintf("CAST(#%d AS %s) AS %s", i+1, types[i], sqltext.QuoteName(field.Name))
	}
	return insert.Select(strings.Join(casts, ", ")), nil
}

func wrongValueCount(count int, fields []sqltype.Field) error {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return engine.Errorf(engine.Invalid,
		"The INSERT gives %d values for the %d columns %s", count, len(names), strings.Join(names, ", "))
}

func writeAll(ctx context.Context, rows engine.Result, sink *stream.Sink) error {
	for {
		batch, err := rows.Next(ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		err = sink.Write(ctx, batch.Rows)
		batch.Rows.Release()
		if err != nil {
			return err
		}
	}
}

// withWrittenCount adds to an INSERT's error how many rows had reached the topic.
// It also logs that, since the client of a cancelled statement gets another error.
func withWrittenCount(err error, written int64, log func(string)) error {
	if written == 0 {
		return err
	}
	note := fmt.Sprintf("%d rows had been written, and stay in the topic.", written)
	log(note)
	return addNote(err, note)
}

// addNote adds a line to the message of an *engine.Error, and returns any other error as it is.
func addNote(err error, note string) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	noted := *failure
	noted.Message += "\n" + note
	return &noted
}
