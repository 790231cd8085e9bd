package frontend

import (
	"context"

	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// What a statement takes while it is planned. DuckDB's memory limit covers none of it.
const (
	// bytesPerToken is what DuckDB was measured to take for a long VALUES list.
	bytesPerToken = 1600
	// copiesOfText is for the rewrites, the parser and the plan, which each copy a long string.
	copiesOfText = 16
)

// checkPlanningMemory returns a planning.Need unless enough has been reserved for the text, when that has grown by
// so many bytes. A database's budget is half as much as its memory.
func (s *Session) checkPlanningMemory(ctx context.Context, scanned *sqltext.Scanned, growth int) error {
	db := s.frontend.db
	return planning.Check(ctx, planning.Need{
		Bytes:    int64(scanned.Count())*bytesPerToken + int64(len(scanned.Text())+growth)*copiesOfText,
		Database: db.Directory(),
		Budget:   int64(db.Memory()) / 2,
	})
}
