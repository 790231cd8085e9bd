package flink

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/engine/internal/cells"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// listLocked runs a statement of our own that starts no job. It returns the rows as text, with at least width cells.
func (s *session) listLocked(
	ctx context.Context, sql string, settings map[string]string, width int,
) ([][]string, error) {
	o, err := s.submitLocked(ctx, pool.InternalRequest(sql, settings), plainRows)
	if err != nil {
		return nil, err
	}
	defer s.closeInBackground(o)
	var rows []jsontext.Value
	for {
		p, err := o.nextPage(ctx)
		if err != nil {
			return nil, err
		}
		rows = append(rows, p.rows()...)
		if p.isLast() {
			return cells.Texts(rows, width)
		}
	}
}

// execLocked runs a statement for its effect. Only the end of the session cuts it short.
func (s *session) execLocked(sql string) error {
	_, err := s.listLocked(s.ctx, sql, nil, 0)
	return err
}

// listNamesLocked returns the first column of a statement's rows. Only the end of the session cuts it short.
func (s *session) listNamesLocked(sql string) ([]string, error) {
	rows, err := s.listLocked(s.ctx, sql, nil, 1)
	return firstColumn(rows), err
}

// list is listLocked for a caller that does not hold the lock.
func (s *session) list(ctx context.Context, sql string, width int) ([][]string, error) {
	if err := s.planningMu.Lock(ctx); err != nil {
		return nil, err
	}
	defer s.planningMu.Unlock()
	return s.listLocked(ctx, sql, nil, width)
}

// listNames returns the first column of what list returns.
func (s *session) listNames(ctx context.Context, sql string) ([]string, error) {
	rows, err := s.list(ctx, sql, 1)
	return firstColumn(rows), err
}

func firstColumn(rows [][]string) []string {
	column := make([]string, len(rows))
	for i, row := range rows {
		column[i] = row[0]
	}
	return column
}
