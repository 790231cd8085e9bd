package runtime

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/live"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file has what Materialize does: it plans the query of a view, and chooses how its rows are kept.

// plan sets all but what needs the streams. The connection must be locked.
func (m *Materializer) plan(script Script) error {
	q := m.query
	prepared, err := q.held.conn.Prepare(q.ctx, script.SQL)
	if err != nil {
		return err
	}
	defer prepared.Close()
	if prepared.IsEmpty() || !prepared.IsQuery() || len(script.Before)+len(script.After) > 0 {
		return engine.Errorf(engine.Invalid, "A materialized view is made from a SELECT")
	}
	if script.Emit != nil && script.Emit.HasLimit {
		return engine.Errorf(engine.Unsupported, "A materialized view takes no LIMIT after EMIT CHANGES. "+
			"For the top rows of an aggregate, put ORDER BY and LIMIT before those words")
	}
	m.names = prepared.ColumnNames()
	if err := checkDistinctNames(m.names); err != nil {
		return err
	}
	if err := q.inputs.resolveLive(prepared.Sources, script.AsOf); err != nil {
		return err
	}
	if q.inputs.firstEndless() == "" {
		return engine.Errorf(engine.Invalid, "A materialized view needs a stream that does not end, such as a topic. "+
			"To store what this query gives now, use CREATE TABLE ... AS")
	}
	split, err := m.planRounds(script)
	if err != nil {
		return q.inputs.refuseLive(err)
	}
	if err := m.checkNoTopicEnds(); err != nil {
		return err
	}
	m.placeRows(split)
	return m.readCheckpoint(split != nil)
}

func checkDistinctNames(names []string) error {
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(name, other) }) {
			return engine.Errorf(engine.Invalid, "The view would have two columns named %s. Give one an alias", name)
		}
	}
	return nil
}

// checkNoTopicEnds refuses a bounded read in a UNION. Its end is not stored, so each start could move it.
func (m *Materializer) checkNoTopicEnds() error {
	for _, definition := range m.query.batches.events {
		if source := m.query.inputs.sources[definition]; source.IsTopic && source.Bounded {
			return engine.Errorf(engine.Unsupported, "A materialized view cannot read %s up to an end, which would "+
				"move at each restart. Follow the topic, with a WHERE on the offset or the timestamp", source.Name)
		}
	}
	return nil
}

// planRounds sets m.rounds. It returns nil for a view that only gathers rows, and so has no groups.
func (m *Materializer) planRounds(script Script) (split *live.Query, _ error) {
	q := m.query
	tree, builtIns, err := q.parseLive(script)
	if err != nil {
		return nil, err
	}
	if builtIns.IsAggregate(tree) {
		split, m.rounds, err = q.planAggregate(script, tree, builtIns)
		return split, err
	}
	split = live.CurrentRows(script.SQL, len(m.names))
	m.rounds, err = q.planRounds(script, split.Input)
	if err != nil || !q.batches.isChangelog() {
		return nil, err
	}
	return split, nil
}

// placeRows sets m.rows.
func (m *Materializer) placeRows(split *live.Query) {
	q := m.query
	// The names of the tables go on after this, so it cannot be quoted. It is the engine's own.
	prefix := sqltext.QuoteName(CatalogName, m.store.Schema) + "." + m.store.Prefix
	if split == nil {
		m.rows = live.NewLog(m.rounds.staging, prefix)
		return
	}
	m.replays = len(q.inputs.where(func(source stream.Source) bool { return source.IsChangelog })) > 0
	m.isReplaying = m.replays
	place := live.Place{Groups: prefix, Rows: prefix}
	if m.replays {
		place.Groups = ""
	}
	m.rows = live.NewState(split, m.rounds.staging, place, q.held.session.db.config.StateMemory)
}
