package trino

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// resultMode says what the client gets of a statement that Trino calls an update.
type resultMode int

const (
	// countForUpdates gives the number of rows that it has changed.
	countForUpdates resultMode = iota
	// alwaysRows gives its rows, as for a query.
	alwaysRows
)

// run runs sql in place of the request's own text. It returns rows for a query, and a count for an update.
func (s *session) run(ctx context.Context, sql string, request engine.Request) (engine.Result, error) {
	return s.runAs(ctx, sql, request, countForUpdates)
}

// runAs is run with a choice of mode. An update that takes effect in spite of an error or a cancel has succeeded.
func (s *session) runAs(
	ctx context.Context, sql string, request engine.Request, mode resultMode,
) (engine.Result, error) {
	request.SQL = sql
	q := s.newQuery(request)
	result, err := awaitResult(ctx, q, mode)
	if err == nil {
		return result, nil
	}
	tookEffect := q.abort(ctx)
	if !tookEffect {
		return nil, err
	}
	return engine.NewUpdateResult(q.last.UpdateCount), nil
}

// awaitResult submits a query, and waits for its first rows or for the end of an update.
// While it waits a client can see progress, and JDBC's cancel does not queue behind a fetch.
func awaitResult(ctx context.Context, q *query, mode resultMode) (engine.Result, error) {
	if err := q.submit(ctx); err != nil {
		return nil, err
	}
	isUpdate := func() bool { return mode == countForUpdates && q.last.UpdateType != "" }
	for !q.isOver() && (len(q.last.Data) == 0 || isUpdate()) {
		if err := q.advance(ctx); err != nil {
			return nil, err
		}
	}
	if isUpdate() {
		return engine.NewUpdateResult(q.last.UpdateCount), nil
	}
	return newResult(q)
}

// exec runs a statement of our own for its effect.
func (s *session) exec(ctx context.Context, sql string) error {
	_, err := s.list(ctx, sql, 0)
	return err
}

// list runs a statement of our own, and returns its rows as text, with at least width cells each.
func (s *session) list(ctx context.Context, sql string, width int) ([][]string, error) {
	rows, err := s.queryAll(ctx, pool.InternalRequest(sql, nil))
	if err != nil {
		return nil, err
	}
	return cells.Texts(rows, width)
}

// queryAll runs a statement to its end, and returns all its rows.
func (s *session) queryAll(ctx context.Context, request engine.Request) ([]jsontext.Value, error) {
	q := s.newQuery(request)
	err := q.submit(ctx)
	rows := q.last.Data
	for err == nil && !q.isOver() {
		err = q.advance(ctx)
		rows = append(rows, q.last.Data...)
	}
	if err != nil {
		q.abort(ctx)
		return nil, err
	}
	return rows, nil
}
