package duckdb

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/plan"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/epoch"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// microBatches runs one prepared query over each epoch of its streams, and counts LIMIT and OFFSET across them.
type microBatches struct {
	query     *query
	text      sqltext.Tokens
	statement *duck.Statement
	// events are the definitions of the union's inputs. endless is one of those, for messages.
	events  []string
	endless stream.Source
	lookups map[string]*stream.Lookup
	union   *epoch.Union[*column.Vector]
	// flow is the statement's, as of catalogVersion.
	flow           plan.Flow
	catalogVersion int64
	// skip and left are what remains of OFFSET and LIMIT.
	skip, left int64
}

const boundedHint = "/*+ OPTIONS('scan.bounded.mode'='latest-offset') */"

func refuseEndless(what string, source stream.Source) error {
	return engine.Errorf(engine.Unsupported, "Cannot run %s on %s, which is endless: this engine sees only a few of its rows at a time. "+
		"To run any SQL on a topic as it stands, put %s after its name. Or use the Flink engine", what, source.Name, boundedHint)
}

// planStreams sets q.batches, which takes over prepared, unless the query can run once over bounded inputs.
func (q *query) planStreams(statement sqltext.Tokens, prepared *duck.Statement, catalogVersion int64) error {
	sources := q.inputs.sources
	endless := q.inputs.where(func(source stream.Source) bool { return !source.Bounded })
	flow, err := q.analyse(statement)
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused && len(endless) > 0 {
		return refuseEndless(refusal.What, sources[endless[0]])
	} else if refused {
		return nil
	} else if err != nil || flow.Sources == nil {
		return err
	}
	first := slices.IndexFunc(flow.Sources, func(definition string) bool { return !sources[definition].Bounded })
	if first < 0 {
		q.lateFailure = &lateFailure{wanted: flow.Limit}
		return nil
	}
	m := &microBatches{
		query: q, text: statement, statement: prepared, events: slices.Compact(slices.Sorted(slices.Values(flow.Sources))),
		endless: sources[flow.Sources[first]], flow: flow, catalogVersion: catalogVersion, skip: flow.Offset, left: flow.Limit,
	}
	if m.skip > 0 {
		if err := m.dropLimitClause(); err != nil {
			return err
		}
	}
	q.batches = m
	return nil
}

// open starts the inputs.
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
		m.lookups[definition], lookups = lookup, append(lookups, lookup)
	}
	m.union = epoch.Start(ctx, events, lookups)
	in.own(m.union)
	return nil
}

// dropLimitClause takes the last clause off the query, since DuckDB would skip rows in every batch.
func (m *microBatches) dropLimitClause() error {
	m.text, m.flow = withoutLimit(m.text), plan.Flow{Sources: m.flow.Sources, Limit: plan.NoLimit}
	if !m.planHolds() {
		return refuseEndless("OFFSET anywhere but at the end of the query", m.endless)
	}
	prepared, err := m.query.prepare(m.text)
	if err == nil {
		m.statement.Close()
		m.statement = prepared
	}
	return err
}

func (m *microBatches) planHolds() bool {
	flow, err := m.query.analyse(m.text)
	return err == nil && flow.Equal(m.flow)
}

// seeksHold is false once a redefined view wants records that were left out of the read.
func (m *microBatches) seeksHold() bool {
	wanted, err := m.query.findSeeks(m.text)
	return err == nil && !slices.ContainsFunc(m.events, func(definition string) bool {
		return !m.query.inputs.wanted[definition].Covers(wanted[definition])
	})
}

func withoutLimit(statement sqltext.Tokens) sqltext.Tokens {
	depth := 0
	var previous sqltext.Token
	for r := statement.Reader(); !r.Done(); previous = r.Next() {
		switch token := r.Peek(); {
		case token.Is("("):
			depth++
		case token.Is(")"):
			depth--
		case depth == 0 && !previous.Is(".") && !previous.Is("AS") && slices.ContainsFunc([]string{"LIMIT", "OFFSET", "FETCH"}, token.Is):
			return statement[:len(statement)-len(r.Rest())]
		}
	}
	return statement
}

// describe learns the result's schema from a run over no rows. It needs the connection's turn.
func (m *microBatches) describe() error {
	rows, err := m.run(nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	m.query.info = engine.ResultInfo{Schema: rows.Schema(), Unbounded: m.left == plan.NoLimit}
	// Running to the end spares Close an interrupt.
	return rows.Prefetch(m.query.ctx)
}

var errRedefined = engine.Errorf(engine.Invalid, "A table of this query was dropped or redefined while the query was running")

// run takes an epoch's batches by their place in events.
func (m *microBatches) run(input map[int]*column.Vector) (*duck.Rows, error) {
	m.query.lease.conn.Feed(func(definition string) (duck.Scan, error) {
		if lookup := m.lookups[definition]; lookup != nil {
			return lookup.Scan(), nil
		}
		place := slices.Index(m.events, definition)
		if place < 0 && !m.query.inputs.sources[definition].IsLookup() {
			return nil, errRedefined
		}
		// The optimiser may scan the stream more than once, and each scan gets the whole batch.
		unread := input[place]
		return func() (rows *column.Vector, err error) {
			if rows, unread = unread, nil; rows == nil {
				err = io.EOF
			}
			return rows, err
		}, nil
	})
	return m.statement.Run(m.query.ctx)
}

func (m *microBatches) next() (arrow.RecordBatch, error) {
	q := m.query
	for m.left > 0 {
		if q.cursor == nil {
			if err := m.evaluateNext(); err != nil {
				return nil, err
			}
		}
		batch, err := q.cursor.next()
		if eof.Is(err) {
			q.cursor.close()
			q.cursor = nil
		} else if err != nil {
			return nil, err
		} else if batch = m.trim(batch); batch != nil {
			return batch, nil
		}
	}
	return nil, io.EOF
}

func (m *microBatches) evaluateNext() error {
	q := m.query
	input, err := m.union.Next(q.ctx)
	if err != nil {
		return err
	}
	return q.lease.use(q.ctx, func() error {
		if version := q.lease.session.engine.catalogVersion.Load(); version != m.catalogVersion {
			if m.catalogVersion = version; !m.planHolds() || !m.seeksHold() {
				return errRedefined
			}
		}
		rows, err := m.run(input)
		if err != nil {
			return err
		}
		q.cursor = q.lease.openCursor(q.ctx, rows)
		if !rows.Schema().Equal(q.info.Schema) {
			return errRedefined
		}
		return nil
	})
}

// trim takes over batch, and returns the part within OFFSET and LIMIT, or nil.
func (m *microBatches) trim(batch arrow.RecordBatch) arrow.RecordBatch {
	defer batch.Release()
	skipped := min(m.skip, batch.NumRows())
	kept := min(m.left, batch.NumRows()-skipped)
	m.skip, m.left = m.skip-skipped, m.left-kept
	if kept == 0 {
		return nil
	}
	return batch.NewSlice(skipped, skipped+kept)
}
