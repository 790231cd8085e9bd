package runtime

import (
	"context"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Script is what DuckDB runs for one statement. It does not change once it has been made.
type Script struct {
	hivesql.Script
	// SQL is Main as DuckDB gets it.
	SQL string
	// Names are those that Main uses.
	Names parsed.Names
	// mustEnd marks a query whose rows are written to a topic, so that it cannot follow its streams for ever.
	mustEnd bool
}

// NewScript spells the main statement of a script, and finds its names.
func NewScript(rewritten hivesql.Script) (Script, error) {
	sql, err := Spell(rewritten.Main)
	if err != nil {
		return Script{}, err
	}
	return Script{Script: rewritten, SQL: sql, Names: parsed.NamesIn(slices.Values(rewritten.Main))}, nil
}

// Spell returns the text in which DuckDB finds the same strings and names as the tokens have.
func Spell(statement sqltext.Tokens) (string, error) {
	sql, err := statement.Standard()
	if err != nil {
		return "", engine.Errorf(engine.Invalid, "Syntax error: %w", err)
	}
	return sql, nil
}

// startScript runs the parts of a script in one transaction, which is the user's if there is one.
// The connection must be locked.
func (q *query) startScript(script Script) error {
	if isCheckpoint(script.Main) {
		return q.held.session.db.viewWrites.whilePaused(q.ctx, func() error { return q.start(script) })
	}
	if len(script.Before)+len(script.After) == 0 {
		return q.start(script)
	}
	conn := q.held.conn
	uncancelled := context.WithoutCancel(q.ctx)
	// A script that is cancelled between two parts must not leave the first ones for the user to commit.
	// So in the user's transaction, undo fails on purpose, which aborts that transaction.
	commit, undo := "SELECT 1", "SELECT error('abort')"
	if !q.held.isInTransaction() {
		// Two scripts that replace an empty table's rows would not conflict, and it would get the rows of both.
		if script.Replaces != nil {
			lock := q.held.session.db.overwriteLocks.of(script.Replaces[len(script.Replaces)-1])
			if err := lock.Lock(q.ctx); err != nil {
				return err
			}
			defer lock.Unlock()
		}
		if err := conn.Exec(uncancelled, "BEGIN"); err != nil {
			return err
		}
		commit, undo = "COMMIT", "ROLLBACK"
	}
	if err := q.runParts(script); err != nil {
		_ = conn.Exec(uncancelled, undo) // The first error says more.
		return err
	}
	return conn.Exec(uncancelled, commit)
}

func (q *query) runParts(script Script) error {
	conn := q.held.conn.Conn
	if err := ExecAll(q.ctx, conn, script.Before...); err != nil {
		return err
	}
	if err := q.start(script); err != nil {
		return err
	}
	if err := ExecAll(q.ctx, conn, script.After...); err != nil {
		return err
	}
	if q.info.RowsAffected == 0 {
		if err := ExecAll(q.ctx, conn, script.IfEmpty...); err != nil {
			return err
		}
	}
	return context.Cause(q.ctx)
}

// tableLocks has a lock for each table name. Now and then two names share one.
type tableLocks [256]await.Mutex

func newTableLocks() *tableLocks {
	var locks tableLocks
	for i := range locks {
		locks[i] = await.NewMutex()
	}
	return &locks
}

func (t *tableLocks) of(table string) await.Mutex {
	hash := crc32.ChecksumIEEE([]byte(strings.ToLower(table)))
	return t[uint8(hash)]
}
