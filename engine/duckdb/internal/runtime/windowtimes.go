package runtime

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/watermark"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// eventTimes has DuckDB compute the event time and the watermark of each record of one stream.
// It sees them all, whatever the query's conditions and joins make of them, so a late one counts once.
type eventTimes struct {
	rounds *rounds
	// index is the stream's in microBatches.events.
	index     int
	statement *duck.Statement
	input     watermark.Input
	// meter is nil until a record is late.
	meter *engine.Meter
}

// prepare checks the stream's WATERMARK, and makes it an input of windows. The connection must not be locked.
func (e *eventTimes) prepare(windows *watermark.Windows) error {
	m, q := e.rounds.batches, e.rounds.batches.query
	encoded := m.events[e.index]
	declared, err := declaredEventTime(encoded)
	if err != nil {
		return err
	}
	e.input = watermark.Input{Name: q.inputs.sources[encoded].Name, IdleTimeout: declared.IdleTimeout}
	windows.Add(&e.input)

	sql := fmt.Sprintf("SELECT %s, (%s\n) FROM (SELECT %s FROM %s(%s))", sqltext.QuoteName(declared.Column),
		declared.Expression, declared.SelectList, StreamFunction, sqltext.QuoteString(encoded))
	if err := q.checkUnseenSQL(sql); err != nil {
		return err
	}
	return q.held.use(q.ctx, func() error {
		return q.writeState(func() error {
			e.statement, err = q.held.conn.Prepare(q.ctx, sql)
			if err != nil {
				return err
			}
			if len(e.statement.Sources) > 1 {
				return engine.Errorf(engine.Invalid, "it reads a stream")
			}
			// This checks the types.
			return e.evaluate(nil, nil)
		})
	})
}

// checkUnseenSQL applies the user's rights to a query that is made from a stream's definition.
// In the statement that was a mere string, which anybody can write.
func (q *query) checkUnseenSQL(sql string) error {
	session := q.held.session
	script, err := NewScript(hivesql.Script{Main: sqltext.DuckDB.Scan(sql).Tokens()})
	if err != nil {
		return err
	}
	script.SQL = sql
	if err := session.Guard(q.ctx, script); err != nil || !q.inputs.request.ReadOnly {
		return err
	}
	_, err = session.AsReadOnly(q.ctx, script)
	return err
}

// observe gives the watermark the stream's rows in an epoch. The connection must be locked.
func (e *eventTimes) observe(input epochRows) error {
	if rows := input[e.index]; rows == nil || rows.Len() == 0 {
		return nil
	}
	var origins []*kafka.Record
	if reader, isTopic := e.rounds.trackers[e.index].(stream.RecordReader); isTopic {
		origins = reader.Origins()
	}
	err := e.evaluate(input, origins)
	if err != nil && isExpressionError(err) {
		return refuseWatermark(e.input.Name, err)
	}
	return err
}

func (e *eventTimes) evaluate(input epochRows, origins []*kafka.Record) error {
	m := e.rounds.batches
	m.feedConnection(input)
	rows, err := e.statement.Run(m.query.ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	for _, field := range rows.Schema().Fields() {
		if field.Type.ID() != arrow.TIMESTAMP || rows.Schema().NumFields() != 2 {
			return engine.Errorf(engine.Invalid, "its column and its expression must be a TIMESTAMP or a TIMESTAMP_LTZ")
		}
	}
	for {
		batch, err := rows.Next(m.query.ctx)
		if eof.Is(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if origins != nil && int(batch.NumRows()) > len(origins) {
			batch.Release()
			return engine.Errorf(engine.Invalid, "The WATERMARK of %s gives several values for a record", e.input.Name)
		}
		e.countLate(e.input.Observe(origins, batch.Column(0).(*array.Timestamp), batch.Column(1).(*array.Timestamp)))
		if origins != nil {
			origins = origins[batch.NumRows():]
		}
		batch.Release()
	}
}

func (e *eventTimes) countLate(count int64) {
	if count == 0 {
		return
	}
	if e.meter == nil {
		in, definition := &e.rounds.batches.query.inputs, e.rounds.batches.events[e.index]
		e.meter = in.readerEnv(definition, in.sources[definition]).Meter
	}
	e.meter.Late.Add(count)
}

// close frees the statement. The connection must be locked.
func (e *eventTimes) close() {
	if e.statement != nil {
		e.statement.Close()
	}
}
