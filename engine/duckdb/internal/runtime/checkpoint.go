package runtime

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// checkpoint is what a materialized view needs beside its tables to go on. Its JSON is stored, so its keys must not
// change.
type checkpoint struct {
	// Layout is the live.Layout of the tables.
	Layout int `json:"layout"`
	// DuckDB is the version that wrote the aggregates' states and the keys' hashes, which it need not keep as they are.
	// It is empty for a view that has neither.
	DuckDB string `json:"duckdb,omitempty"`
	// Positions are by a stream's definition. They follow the records that the tables hold.
	// For a view that reads its streams again at each start, they are where it first started.
	Positions map[string]stream.Position `json:"positions"`
	// ClosedUntil is the end of the last window that has closed, if any has. The groups up to there are gone.
	ClosedUntil *time.Time `json:"closed_until,omitempty"`
}

func (c *checkpoint) encode() string {
	encoded, _ := json.Marshal(c) // Its fields always marshal.
	return string(encoded)
}

// setPositions takes the positions after the staged rows.
func (c *checkpoint) setPositions(r *rounds) {
	c.Positions = map[string]stream.Position{}
	for i, definition := range r.batches.events {
		c.Positions[definition] = r.positions[i]
	}
}

// readCheckpoint sets m.checkpoint, and has the streams resume there. It fails if the view cannot go on from it.
func (m *Materializer) readCheckpoint(hasGroups bool) error {
	q := m.query
	m.checkpoint = checkpoint{Layout: live.Layout}
	if hasGroups {
		version, err := q.held.conn.Strings(q.ctx, "SELECT system.main.version()")
		if err != nil {
			return err
		}
		m.checkpoint.DuckDB = version[0][0]
	}
	if m.store.Checkpoint == "" {
		return nil
	}
	const advice = "Its rows stay as they are until ALTER MATERIALIZED VIEW ... REBUILD computes them again"
	var stored checkpoint
	err := json.Unmarshal([]byte(m.store.Checkpoint), &stored)
	switch {
	case err != nil || stored.Layout != m.checkpoint.Layout:
		return engine.Errorf(engine.Unsupported, "The view was stored by a later release of Tailgate. %s", advice)
	case stored.DuckDB != m.checkpoint.DuckDB:
		return engine.Errorf(engine.Unsupported, "The view's state was written by DuckDB %s, and this is %s. %s",
			stored.DuckDB, m.checkpoint.DuckDB, advice)
	case !slices.Equal(slices.Sorted(maps.Keys(stored.Positions)), q.batches.events):
		return engine.Errorf(engine.Invalid, "The view's query reads other streams than it did. %s", advice)
	}
	m.checkpoint = stored
	q.inputs.resumeAt = stored.Positions
	return nil
}
