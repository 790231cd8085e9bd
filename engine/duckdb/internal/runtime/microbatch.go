package runtime

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/epoch"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// microBatches runs one prepared query over each epoch of its streams, and counts LIMIT and OFFSET across them.
// An epoch is the rows that the streams have ready at one moment.
type microBatches struct {
	query    *query
	sql      string
	prepared *duck.Statement
	// events are the definitions of the union's inputs, in its order.
	events []string
	union  *epoch.Union[*column.Vector]
	// lookups are keyed by definition.
	lookups map[string]*stream.Lookup
	// flow is how the events pass through the query. It was last checked at catalogVersion.
	flow           plan.Flow
	catalogVersion int64
	// These are what remains of OFFSET and LIMIT.
	rowsToSkip, rowsLeft int64
}

var errRedefined = engine.Errorf(engine.Invalid,
	"A table of this query was dropped or redefined while the query was running")

// dropLimitClause takes the last clause off the query, since DuckDB would skip rows in every batch.
// endless is the stream to name in a refusal. The connection must be locked.
func (m *microBatches) dropLimitClause(statement sqltext.Tokens, endless stream.Source) error {
	sql, err := Spell(withoutLimit(statement))
	if err != nil {
		return err
	}
	m.sql = sql
	m.flow = plan.Flow{Sources: m.flow.Sources, Limit: plan.NoLimit}
	if !m.planHolds() {
		return refuseEndless("OFFSET anywhere but at the end of the query", endless)
	}
	prepared, err := prepareExact(m.query.ctx, m.query.held.conn.Conn, sql)
	if err != nil {
		return err
	}
	m.prepared.Close()
	m.prepared = prepared
	return nil
}

// withoutLimit returns the statement up to its first LIMIT, OFFSET or FETCH outside parentheses.
func withoutLimit(statement sqltext.Tokens) sqltext.Tokens {
	depth := 0
	var previous sqltext.Token
	for i, token := range statement {
		switch {
		case token.IsBlank():
			continue
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0 && token.IsAny("LIMIT", "OFFSET", "FETCH") && !previous.IsAny(".", "AS"):
			return statement[:i]
		}
		previous = token
	}
	return statement
}

// describe learns the result's schema from a run over no rows. The connection must be locked.
func (m *microBatches) describe() error {
	rows, err := m.run(nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	m.query.info = engine.ResultInfo{Schema: rows.Schema(), Unbounded: m.rowsLeft == plan.NoLimit}
	// Running to the end spares Close an interrupt.
	return rows.Prefetch(m.query.ctx)
}

// open starts to read the streams and the lookup tables.
func (m *microBatches) open() error {
	ctx, in := m.query.ctx, &m.query.inputs
	var events []epoch.Events[*column.Vector]
	for _, definition := range m.events {
		reader, err := in.open(ctx, definition, in.sources[definition])
		if err != nil {
			return err
		}
		events = append(events, reader)
	}
	var lookups []epoch.Lookup
	m.lookups = map[string]*stream.Lookup{}
	for _, definition := range in.where(stream.Source.IsLookup) {
		lookup, err := in.follow(ctx, definition)
		if err != nil {
			return err
		}
		m.lookups[definition] = lookup
		lookups = append(lookups, lookup)
	}
	m.union = epoch.Start(ctx, events, lookups)
	in.own(m.union)
	return nil
}

// next returns the next rows of the result, and waits for as many epochs as that takes.
func (m *microBatches) next() (arrow.RecordBatch, error) {
	q := m.query
	for m.rowsLeft > 0 {
		if q.cursor == nil {
			if err := m.evaluateNextEpoch(); err != nil {
				return nil, err
			}
		}
		batch, err := q.cursor.next()
		if eof.Is(err) {
			q.cursor.close()
			q.cursor = nil
			continue
		}
		if err != nil {
			return nil, err
		}
		if kept, ok := m.trim(batch); ok {
			return kept, nil
		}
	}
	return nil, io.EOF
}

// evaluateNextEpoch waits for an epoch, and opens the query's cursor on the rows that come of it.
func (m *microBatches) evaluateNextEpoch() error {
	q := m.query
	input, err := m.union.Next(q.ctx)
	if err != nil {
		return err
	}
	return q.held.use(q.ctx, func() error {
		version := q.held.session.Scope().catalogVersion
		if version != m.catalogVersion {
			m.catalogVersion = version
			if !m.planHolds() || !m.seeksHold() {
				return errRedefined
			}
		}
		rows, err := m.run(input)
		if err != nil {
			return err
		}
		q.cursor = q.held.openCursor(q.ctx, rows)
		if !rows.Schema().Equal(q.info.Schema) {
			return errRedefined
		}
		return nil
	})
}

// planHolds reports whether the events still pass through the query as m.flow says.
func (m *microBatches) planHolds() bool {
	flow, err := m.query.analyse(m.sql)
	return err == nil && flow.Equal(m.flow)
}

// seeksHold reports whether the query still wants only records that are being read. A redefined view may want more.
func (m *microBatches) seeksHold() bool {
	wanted, err := m.query.findSeeks(m.sql)
	if err != nil {
		return false
	}
	for _, definition := range m.events {
		if !m.query.inputs.wanted[definition].Covers(wanted[definition]) {
			return false
		}
	}
	return true
}

// run starts the query on one epoch, whose rows are keyed by their stream's index in m.events.
func (m *microBatches) run(input map[int]*column.Vector) (*duck.Rows, error) {
	m.query.held.conn.Feed(func(definition string) (duck.Scan, error) {
		if lookup := m.lookups[definition]; lookup != nil {
			return lookup.Scan(), nil
		}
		index := slices.Index(m.events, definition)
		if index < 0 && !m.query.inputs.sources[definition].IsLookup() {
			return nil, errRedefined
		}
		// The optimiser may scan the stream more than once, and each scan gets the whole batch.
		return scanOf(input[index]), nil
	})
	return m.prepared.Run(m.query.ctx)
}

// scanOf returns a scan that yields rows, which may be nil, and then ends.
func scanOf(rows *column.Vector) duck.Scan {
	isDone := rows == nil
	return func() (*column.Vector, error) {
		if isDone {
			return nil, io.EOF
		}
		isDone = true
		return rows, nil
	}
}

// trim takes over batch, and returns the part of it within OFFSET and LIMIT. ok is false if that has no rows.
func (m *microBatches) trim(batch arrow.RecordBatch) (part arrow.RecordBatch, ok bool) {
	defer batch.Release()
	skipped := min(m.rowsToSkip, batch.NumRows())
	kept := min(m.rowsLeft, batch.NumRows()-skipped)
	m.rowsToSkip -= skipped
	m.rowsLeft -= kept
	if kept == 0 {
		return nil, false
	}
	return batch.NewSlice(skipped, skipped+kept), true
}
