package live

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/plan"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

// State keeps a query's groups, and the rows that were last published. One round of its work is any number of Merge,
// then FindChanges, and then Publish. Its connection must be locked during each call.
type State struct {
	query   *Query
	staging *Staging
	runner  *runner
	limit   bytesize.Bytes

	groups, rows *table
	values       []*valueSet
	changes      string
	// changed counts the rows of the table changes that have not been published.
	changed int64
	// isTouched means that some group has been merged into since the last Publish.
	isTouched bool
	// comparesAll means that the table rows was not made from these groups.
	comparesAll bool
	// closed is the condition on the keys for groups that take no more rows, or "".
	closed string
}

// Place says where a State's tables are. Each field starts their names, and is "" for temporary tables.
type Place struct {
	Groups, Rows string
}

// NewState returns a state that takes its rows from staging, and fails once it is larger than limit.
// If its groups are temporary and its rows are not, the first changes make those rows match the groups.
func NewState(query *Query, staging *Staging, place Place, limit bytesize.Bytes) *State {
	newTable := func(prefix, name string) *table {
		if prefix == "" {
			return &table{name: staging.prefix + "_" + name, isTemporary: true}
		}
		return &table{name: prefix + "_" + name}
	}
	staging.maxRows = query.rowsPerMerge(limit)
	s := &State{
		query:       query,
		staging:     staging,
		runner:      staging.runner,
		limit:       limit,
		groups:      newTable(place.Groups, "groups"),
		rows:        newTable(place.Rows, "rows"),
		values:      query.valueSets(),
		changes:     staging.prefix + "_changes",
		comparesAll: place.Groups == "" && place.Rows != "",
	}
	for i, set := range s.values {
		set.table = newTable(place.Groups, nameOf("values", i))
	}
	return s
}

// Keys returns the names of the keys, which a condition for CloseGroups may use.
func (s *State) Keys() []string { return s.query.Keys }

// Create makes the temporary tables, and with isNew the stored ones too. The staging table must exist.
func (s *State) Create(ctx context.Context, isNew bool) error {
	if err := s.checkKeyTypes(ctx); err != nil {
		return err
	}
	q, staged := s.query, s.staging.Table()
	create := func(t *table, query string) error {
		if !t.isTemporary && !isNew {
			return nil
		}
		_, err := s.runner.runOnce(ctx, t.replaceWith("FROM ("+query+") LIMIT 0"))
		return err
	}
	if err := create(s.groups, q.emptyGroups(staged)); err != nil {
		return err
	}
	if err := s.checkOutputs(ctx); err != nil {
		return err
	}
	for _, set := range s.values {
		if err := create(set.table, q.newValues(staged, set)); err != nil {
			return err
		}
	}
	rows := "SELECT " + list(q.keyColumns()) + ", published, copies FROM (" + q.finalized(s.groups.name, "true") + ")"
	if err := create(s.rows, rows); err != nil {
		return err
	}
	// This gives a global aggregate its one group.
	if err := s.merge(ctx); err != nil {
		return err
	}
	_, err := s.runner.runOnce(ctx, "CREATE TEMP TABLE "+s.changes+" AS FROM ("+s.changesQuery()+") LIMIT 0")
	return err
}

// Merge moves the staged rows into their groups.
func (s *State) Merge(ctx context.Context) error {
	if s.closed != "" && !s.staging.IsEmpty() {
		if _, err := s.runner.runOnce(ctx, "DELETE FROM "+s.staging.Table()+" WHERE "+s.closed); err != nil {
			return err
		}
	}
	if !s.staging.IsEmpty() {
		if err := s.merge(ctx); err != nil {
			return err
		}
	}
	s.staging.markUsed()
	return s.checkSize(ctx)
}

func (s *State) merge(ctx context.Context) error {
	s.isTouched = true
	for _, set := range s.values {
		if err := s.write(ctx, set.table, s.query.mergeValues(s.staging.Table(), set)); err != nil {
			return err
		}
	}
	return s.write(ctx, s.groups, s.query.mergeGroups(s.staging.Table(), s.groups.name))
}

// write runs a statement that changes a table.
func (s *State) write(ctx context.Context, t *table, sql string) error {
	changed, err := s.runner.run(ctx, sql)
	t.noteWrites(changed)
	return err
}

// FindChanges compares the touched groups with the published rows, and reports whether any differ.
func (s *State) FindChanges(ctx context.Context) (found bool, err error) {
	if !s.isTouched {
		return false, nil
	}
	for _, set := range s.values {
		if err := s.write(ctx, s.groups, s.query.recompute(s.groups.name, set)); err != nil {
			return false, err
		}
	}
	if err := s.holdRowIDs(ctx); err != nil {
		return false, err
	}
	s.changed, err = s.runner.run(ctx, "CREATE OR REPLACE TEMP TABLE "+s.changes+" AS "+s.changesQuery())
	return s.changed > 0, err
}

// holdRowIDs keeps the ids of stored rows valid until the transaction ends. DuckDB's checkpoints renumber rows,
// unless an open transaction has run a DELETE.
func (s *State) holdRowIDs(ctx context.Context) error {
	if s.rows.isTemporary {
		return nil
	}
	_, err := s.runner.run(ctx, "DELETE FROM "+s.rows.name+" WHERE false")
	return err
}

func (s *State) changesQuery() string {
	// Only a client sees the order of the changes. If it has asked for none, sorting by key serves only people's eyes.
	const mostGroupsToSort = 100_000
	isSorted := s.rows.isTemporary && (s.query.order != nil || s.groups.rows <= mostGroupsToSort)
	return s.query.findChanges(s.groups.name, s.rows.name, s.comparesAll, isSorted)
}

// Changelog returns a query of what FindChanges has found: each row's engine.Change, and then the named columns.
func (s *State) Changelog(names []string) string { return changelog(s.changes, names) }

// Publish takes what FindChanges has found for the rows that the reader has.
func (s *State) Publish(ctx context.Context) error {
	if err := s.staging.clear(ctx); err != nil || !s.isTouched {
		return err
	}
	if s.changed > 0 {
		if err := s.replaceRows(ctx); err != nil {
			return err
		}
	}
	if s.query.hasRetractions && !s.query.isGlobal() {
		if err := s.write(ctx, s.groups, "DELETE FROM "+s.groups.name+" WHERE row_count = 0"); err != nil {
			return err
		}
	}
	s.changed, s.isTouched, s.comparesAll = 0, false, false
	if _, err := s.runner.run(ctx, "UPDATE "+s.groups.name+" SET is_touched = false WHERE is_touched"); err != nil {
		return err
	}
	return s.checkSize(ctx)
}

func (s *State) replaceRows(ctx context.Context) error {
	_, err := s.runner.run(ctx, "DELETE FROM "+s.rows.name+" WHERE rowid IN (SELECT old_id FROM "+s.changes+")")
	if err != nil {
		return err
	}
	return s.write(ctx, s.rows, fmt.Sprintf("INSERT INTO %s SELECT %s, published, copies FROM %s WHERE copies IS NOT NULL",
		s.rows.name, list(s.query.keyColumns()), s.changes))
}

// Update brings the published rows up to date, for a reader who needs no changes.
func (s *State) Update(ctx context.Context) error {
	if _, err := s.FindChanges(ctx); err != nil {
		return err
	}
	return s.Publish(ctx)
}

// Count returns the number of rows that Select gives.
func (s *State) Count(ctx context.Context) (int64, error) {
	count := "count(*)"
	if s.query.repeatsRows {
		count = "coalesce(sum(copies), 0)::BIGINT"
	}
	return s.runner.number(ctx, "SELECT "+count+" FROM "+s.rows.name)
}

// Select returns a query of the published rows, with the named columns.
func (s *State) Select(names []string) string {
	rows := s.rows.name
	if s.query.repeatsRows {
		rows = repeated(rows, "copies")
	}
	return "SELECT " + list(namedColumns(names)) + " FROM " + rows
}

// CloseGroups ends the groups whose keys meet a condition, as those of closed windows do. They leave the state,
// though a stored row stays, and later rows for them are dropped. The condition must hold for all that an earlier one
// held for. It is called between Publish and Merge.
func (s *State) CloseGroups(ctx context.Context, condition string) error {
	s.closed = condition
	q := s.query
	deletes := map[*table]string{s.groups: condition}
	for _, set := range s.values {
		deletes[set.table] = condition
	}
	switch {
	case q.isTopN():
		// The best of the closed groups may be in the answer, now or when open ones have fallen behind them.
		best := q.ranked(s.groups.name, condition, min(q.limit, plan.NoLimit-q.offset)+q.offset, 0)
		deletes[s.groups] = "(" + condition + ") AND rowid NOT IN (SELECT group_id FROM (" + best + "))"
	case s.rows.isTemporary:
		deletes[s.rows] = condition
	}
	for t, where := range deletes {
		deleted, err := s.runner.runOnce(ctx, "DELETE FROM "+t.name+" WHERE "+where)
		if err != nil {
			return err
		}
		t.noteWrites(deleted)
	}
	return nil
}

// Close drops the temporary tables, the staging table among them.
func (s *State) Close(ctx context.Context) {
	temporary := []string{s.staging.Table(), s.changes}
	for _, t := range s.tables() {
		if t.isTemporary {
			temporary = append(temporary, t.name)
		}
	}
	s.runner.close(ctx, temporary...)
}
