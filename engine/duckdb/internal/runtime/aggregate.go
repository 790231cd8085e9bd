package runtime

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
)

// leastPatience is how long a round may always read before it gives what it has.
const leastPatience = time.Second

// liveAggregate gives the changes of an aggregate with EMIT CHANGES. It reads its streams only while it is asked for
// rows, and each round gives one change for each group that differs. So its client sets the pace, and a slow one
// gets fewer changes, not older ones.
type liveAggregate struct {
	query  *query
	rounds *rounds
	state  *live.State
	// names are those of the query's columns.
	names []string
	// changelog selects a round's changes. It is nil until describe has prepared it.
	changelog *duck.Statement
	// lastRead is when the last round had been read. It is zero before the first.
	lastRead time.Time
}

func newLiveAggregate(rounds *rounds, split *live.Query, names []string) *liveAggregate {
	q := rounds.batches.query
	state := live.NewState(split, rounds.staging, live.Place{}, q.held.session.db.config.StateMemory)
	return &liveAggregate{query: q, rounds: rounds, state: state, names: names}
}

// describe makes the tables of the state, and learns the result's schema. The connection must be locked.
func (a *liveAggregate) describe() error {
	q := a.query
	err := q.writeState(func() error {
		if err := a.rounds.createStaging(); err != nil {
			return err
		}
		return a.state.Create(q.ctx, true)
	})
	if err != nil {
		return q.inputs.refuseLive(err)
	}
	a.changelog, err = prepareExact(q.ctx, q.held.conn.Conn, a.state.Changelog(a.names))
	if err != nil {
		return err
	}
	rows, err := a.changelog.Run(q.ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	schema := arrow.NewSchema(rows.Schema().Fields()[1:], nil)
	q.info = engine.ResultInfo{Schema: schema, Unbounded: true, Changelog: true, OnDemand: true}
	return nil
}

// open starts to read the streams.
func (a *liveAggregate) open() error {
	if err := a.rounds.planWindows(a.state); err != nil {
		return err
	}
	return a.rounds.open()
}

// next returns the next changes, and runs as many rounds as it takes to have some.
func (a *liveAggregate) next() (engine.Batch, error) {
	q := a.query
	for {
		for q.cursor == nil {
			if err := a.runRound(); err != nil {
				return engine.Batch{}, err
			}
		}
		rows, err := q.cursor.next()
		if err == nil {
			return a.batchOf(rows), nil
		}
		q.cursor.close()
		q.cursor = nil
		if !eof.Is(err) {
			return engine.Batch{}, err
		}
		// This waits until the client has the changes, so that it does not add to their delay.
		if err := a.publish(); err != nil {
			return engine.Batch{}, err
		}
	}
}

// runRound reads one round, and opens the query's cursor on its changes if there are any.
func (a *liveAggregate) runRound() error {
	q := a.query
	if err := a.readRound(); err != nil {
		return err
	}
	var hasChanges bool
	err := a.withState(func(ctx context.Context) (err error) {
		hasChanges, err = a.state.FindChanges(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if !hasChanges {
		return a.publish()
	}
	return q.held.use(q.ctx, func() error {
		rows, err := a.changelog.Run(q.ctx)
		if err == nil {
			q.cursor = q.held.openCursor(q.ctx, rows)
		}
		return err
	})
}

// readRound merges a round into the state, or its first part if the rest should not hold that up.
func (a *liveAggregate) readRound() error {
	// An engine that keeps up reads what came in a pause in less time than that took. One that does not would take
	// longer for each round than for the last. The first round has all the time it needs, since lastRead is long ago.
	started := time.Now()
	patience := max(leastPatience, started.Sub(a.lastRead))
	if err := a.rounds.begin(); err != nil {
		return err
	}
	for {
		hasEnded, err := a.rounds.stage()
		if err != nil {
			return err
		}
		if err := a.withState(a.merge); err != nil {
			return err
		}
		isOverdue := time.Since(started) > patience && a.rounds.isBetweenRecords()
		// A backlog of more windows than the state can hold is given in parts.
		needsRoom := a.state.IsCrowded() && a.rounds.windows.wouldClose()
		if hasEnded || isOverdue || needsRoom {
			a.lastRead = time.Now()
			return nil
		}
	}
}

// merge moves the staged rows into the state, but for those of closed windows.
func (a *liveAggregate) merge(ctx context.Context) error {
	windows := a.rounds.windows
	if err := windows.evict(ctx, windows.closed()); err != nil {
		return err
	}
	return a.state.Merge(ctx)
}

// publish ends a round whose changes the client has, and frees the windows that it has closed.
func (a *liveAggregate) publish() error {
	windows := a.rounds.windows
	windows.endRound()
	return a.withState(func(ctx context.Context) error {
		if err := a.state.Publish(ctx); err != nil {
			return err
		}
		return windows.evict(ctx, windows.closed())
	})
}

// withState locks the connection for some work on the state.
func (a *liveAggregate) withState(work func(ctx context.Context) error) error {
	q := a.query
	return q.held.use(q.ctx, func() error {
		return q.writeState(func() error { return work(q.ctx) })
	})
}

// batchOf takes over rows whose first column has their changes.
func (a *liveAggregate) batchOf(rows arrow.RecordBatch) engine.Batch {
	defer rows.Release()
	spelled := rows.Column(0).(*array.String)
	changes := make([]engine.Change, spelled.Len())
	for i := range changes {
		changes[i] = changesByText[spelled.Value(i)]
	}
	return engine.Batch{
		Rows:    array.NewRecordBatch(a.query.info.Schema, rows.Columns()[1:], rows.NumRows()),
		Changes: changes,
	}
}

// changesByText gives changes that do not point into a batch.
var changesByText = map[string]engine.Change{
	"+I": engine.Insert, "-U": engine.UpdateBefore, "+U": engine.UpdateAfter, "-D": engine.Delete,
}

// close has the state dropped. The query's cursor must be closed.
func (a *liveAggregate) close() {
	a.query.held.cleanUp(a.query.ctx, func(ctx context.Context) {
		if a.changelog != nil {
			a.changelog.Close()
		}
		a.state.Close(ctx)
	})
}
