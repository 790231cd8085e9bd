// Package hivesql rewrites the few Hive spellings that tools send and DuckDB's parser refuses. It works on tokens,
// and leaves alone whatever it does not know, for DuckDB to run or to refuse.
//
// Start with [Rewrite]. [Substitute] replaces ${name} before that, and macros.sql defines Hive's functions.
// respell.go has the clauses and operators of Hive's queries, and rewriteByKind leads to its other statements.
// layout.go says how a table's partition columns, format and properties are stored.
// window.go has Flink's TUMBLE and HOP.
package hivesql

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Script is what one statement becomes. Its parts take effect together or not at all.
type Script struct {
	// Before and After are DuckDB's SQL. Main gives the result; it is never empty, and starts with no blank.
	Before []string
	Main   sqltext.Tokens
	After  []string
	// IfEmpty follows After if Main has changed no row.
	IfEmpty []string
	// IsNative means that Main is the engine's own SQL, which has DuckDB's meaning in every dialect.
	IsNative bool
	// Notes are for the operation's log.
	Notes []string
	// IfNew names a table that Main leaves alone if it exists. After must not run then.
	IfNew []string
	// Replaces names the table that gets Main's rows through a staging table, in place of some or all of its own.
	Replaces []string
	// Ignored names the clauses that have no meaning here.
	Ignored []string
	// AsOf names the columns of FOR SYSTEM_TIME AS OF. The script is right only if they are processing times.
	AsOf []string
	// Emit is the EMIT CHANGES that ended the statement, or nil.
	Emit *sqltext.Emit
}

// Rewrite returns what DuckDB runs for a statement. It may change the statement's tokens.
func Rewrite(ctx context.Context, statement sqltext.Tokens, session Session) (Script, error) {
	statement, emit, emitsChanges := statement.CutEmit()
	if emitsChanges && !isQuery(statement) {
		return Script{}, engine.Errorf(engine.Unsupported, "EMIT CHANGES goes only at the end of a SELECT. "+
			"To keep a query's answer in a table, use CREATE MATERIALIZED VIEW")
	}
	script, err := rewriteAnySyntax(ctx, statement, session)
	if emitsChanges {
		script.Emit = &emit
	}
	return script, err
}

// rewriteTokens rewrites a statement's types, calls and windows, and then the statement by its kind.
func rewriteTokens(ctx context.Context, statement sqltext.Tokens, session Session) (Script, error) {
	statement, err := rewriteCalls(ctx, rewriteExpressions(statement), session)
	if err != nil {
		return Script{}, err
	}
	statement, err = rewriteWindows(statement)
	if err != nil {
		return Script{}, err
	}
	asOf, err := dropAsOf(statement)
	if err != nil {
		return Script{}, err
	}
	statement = statement.Trim()
	if len(statement) == 0 {
		return Script{}, engine.Errorf(engine.Invalid, "FOR SYSTEM_TIME AS OF goes after the name of a table")
	}
	script, err := rewriteByKind(ctx, statement, session)
	script.AsOf = asOf
	return script, err
}

func isQuery(statement sqltext.Tokens) bool {
	r := statement.Reader()
	return r.Peek().StartsQuery()
}

func rewriteByKind(ctx context.Context, statement sqltext.Tokens, session Session) (Script, error) {
	r := statement.Reader()
	if err := refusePrivileges(r); err != nil {
		return Script{}, err
	}
	switch {
	case r.Accept("CREATE"):
		return rewriteCreate(ctx, statement, r, session)
	case r.Accept("ALTER", "TABLE") || r.Accept("ALTER", "VIEW"):
		return rewriteAlter(ctx, statement, r, session)
	case r.Accept("DROP", "TABLE") || r.Accept("DROP", "VIEW"):
		return rewriteDrop(ctx, statement, r, session)
	case r.Peek().Is("EXPLAIN"):
		if err := refuseExplainedChange(ctx, r, session); err != nil {
			return Script{}, err
		}
	case r.Accept("TRUNCATE"):
		return rewriteTruncate(ctx, statement, r, session)
	case r.Accept("LOAD", "DATA"):
		return rewriteLoad(ctx, r, session)
	}
	if upkeep, ok := readUpkeep(&r); ok {
		return upkeep.rewrite(ctx, r, session)
	}
	skipWith(&r)
	if r.Accept("MERGE", "INTO") {
		return rewriteMerge(ctx, statement, r, session)
	}
	return rewriteInsert(ctx, statement, session)
}

// temporaryCatalog is DuckDB's catalog of a session's temporary objects.
const temporaryCatalog = "temp"

// doNothing is a statement that gives no rows and changes nothing.
const doNothing = "DEALLOCATE tailgate_nothing"

// nativeScript returns a script of DuckDB's own statements, the first of which is Main.
func nativeScript(main string, after ...string) Script {
	return Script{Main: lex(main), After: after, IsNative: true}
}

func skipGroupOrToken(r *sqltext.Reader) {
	if _, isGroup := r.Group(); !isGroup {
		r.Next()
	}
}

// readSoFar returns what r has read of the statement.
func readSoFar(statement sqltext.Tokens, r sqltext.Reader) sqltext.Tokens {
	return statement[:len(statement)-len(r.Rest())]
}

// splice returns a new statement with sql between head and tail.
func splice(head sqltext.Tokens, sql string, tail sqltext.Tokens) sqltext.Tokens {
	return slices.Concat(head, sqltext.Tokens{sqltext.Verbatim(sql)}, tail)
}

// blankOut turns tokens into white space, which keeps the positions of the others and the numbers of their lines.
func blankOut(tokens sqltext.Tokens) {
	for i := range tokens {
		tokens[i].Kind = sqltext.Space
	}
}

func unsupported(what, advice string) error {
	return engine.Errorf(engine.Unsupported, "The embedded engine does not support %s: %s", what, advice)
}

func invalid(format string, args ...any) error { return engine.Errorf(engine.Invalid, format, args...) }
