package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

// locateChanges is Source.Locate for a changelog that is followed.
func (k *kafkaTable) locateChanges(ctx context.Context, env Env) (Open, error) {
	located, err := k.locateStream(ctx, env)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, env Env) Reader {
		changes := newChangelog(located, env)
		changes.out = &changeBatch{rows: column.NewRows(k.Fields), metadata: k.Metadata}
		changes.out.keepsMetadata = located.isTracked()
		if len(k.PrimaryKey) > 0 || located.isTracked() {
			changes.current = newCurrentRows(k)
		}
		r := &changeReader{changes: changes, memory: reservation{table: located.table, memory: located.cluster.Lookups}}
		r.eventReader = eventReader{decoder: changes.decoder, env: env}
		r.consume(ctx, located.extent, &env.Meter.Lag)
		changes.startAt(r.consumer.Start)
		if !located.isTracked() {
			return r
		}
		if k.isChangelog() {
			logLostStart(r.consumer.Start, env.Log)
		}
		if len(k.PrimaryKey) == 0 {
			r.unmatched = watchUnmatched(changes, r.consumer)
		}
		return trackedChanges{r, r.track()}
	}, nil
}

// changeReader is the ChangeReader of a topic.
type changeReader struct {
	eventReader
	changes *changelog
	memory  reservation
	// unmatched is nil unless a table without a primary key is tracked.
	unmatched *unmatchedWatch
}

func (r *changeReader) Read(ctx context.Context) (*column.Vector, error) {
	out := r.changes.out
	out.clear()
	clear(r.origins)
	r.origins = r.origins[:0]
	for out.rows.Len() == 0 && r.err == nil {
		r.err = r.applyMore(ctx)
		r.decoder.reportSkippedIfDue()
		if r.tracker != nil {
			r.tracker.moveTo(r.batch, r.pending)
			r.tracker.isWithinRecord = r.changes.truncating != noRow
			break
		}
	}
	if out.rows.Len() == 0 && r.err != nil {
		r.decoder.reportSkipped()
		return nil, r.err
	}
	r.env.Meter.Rows.Add(int64(out.rows.Len()))
	return out.rows, nil
}

func (r *changeReader) Changes() []engine.Change { return r.changes.out.changes }

// applyMore makes changes of the pending records, and first waits for some if there are none.
// A truncate stays pending until all its rows have been given.
func (r *changeReader) applyMore(ctx context.Context) error {
	if len(r.pending) == 0 {
		if err := r.unmatched.fetch(ctx, r.fetch); err != nil {
			return err
		}
	}
	out := r.changes.out
	for len(r.pending) > 0 && !out.isFull() {
		record := &r.pending[0]
		if r.changes.truncating == noRow {
			if err := r.changes.add(ctx, record); err != nil {
				return err
			}
		}
		isWhole := r.changes.finishTruncate()
		for len(r.origins) < out.rows.Len() {
			r.origins = append(r.origins, record)
		}
		if !isWhole {
			// Fitting the memory could move the rows that are yet to be deleted.
			return nil
		}
		r.pending = r.pending[1:]
	}
	if r.changes.current == nil {
		return nil
	}
	if r.unmatched != nil && len(r.pending) == 0 {
		if err := r.unmatched.check(ctx, r.batch); err != nil {
			return err
		}
	}
	return r.memory.fit(r.changes.current.latestRows)
}

func (r *changeReader) Close() {
	r.eventReader.Close()
	if r.unmatched != nil {
		r.unmatched.ends.Close()
	}
	r.memory.resize(0)
}
