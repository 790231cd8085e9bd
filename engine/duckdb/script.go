package duckdb

import (
	"cmp"
	"context"
	"hash/crc32"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

// tableTurns has a turn for each table name. Now and then two names share one.
type tableTurns [256]await.Turn

func newTableTurns() *tableTurns {
	var turns tableTurns
	for i := range turns {
		turns[i] = await.NewTurn()
	}
	return &turns
}

func (t *tableTurns) of(table string) await.Turn {
	return t[uint8(crc32.ChecksumIEEE([]byte(strings.ToLower(table))))]
}

// startScript runs the parts of a script in one transaction, the user's if there is one. It needs the connection's turn.
func (q *query) startScript(script hivesql.Script) (err error) {
	if len(script.Before)+len(script.After) == 0 {
		return q.start(script)
	}
	conn, ending := q.lease.conn, context.WithoutCancel(q.ctx)
	// A script that is cancelled between two parts must not leave the first ones for the user to commit.
	commit, undo := "SELECT 1", "SELECT error('abort')"
	if !q.lease.isInTransaction() {
		// Two that replace an empty table's rows would not conflict, and it would end up with the rows of both.
		if script.Replaces != nil {
			turn := q.lease.session.engine.overwrites.of(script.Replaces[len(script.Replaces)-1])
			if err := turn.Lock(q.ctx); err != nil {
				return err
			}
			defer turn.Unlock()
		}
		if err := conn.Exec(ending, "BEGIN"); err != nil {
			return err
		}
		commit, undo = "COMMIT", "ROLLBACK"
	}
	if err = conn.execAll(q.ctx, script.Before...); err == nil {
		err = q.start(script)
	}
	if err == nil {
		err = cmp.Or(conn.execAll(q.ctx, script.After...), context.Cause(q.ctx))
	}
	if err != nil {
		_ = conn.Exec(ending, undo) // The first error says more.
		return err
	}
	return conn.Exec(ending, commit)
}
