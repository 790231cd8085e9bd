package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// rewriteAnySyntax is rewriteTokens for a statement that may have operators and clauses which only Hive has.
// Words such as div and sort can also be names, so a statement that DuckDB parses without those rewrites gets none.
func rewriteAnySyntax(ctx context.Context, statement sqltext.Tokens, session Session) (Script, error) {
	if !statement.Contains("DIV", "RLIKE", "REGEXP", "SORT", "CLUSTER", "DISTRIBUTE", "SEMI", "ANTI", "LATERAL") {
		return rewriteTokens(ctx, statement, session)
	}
	if script, err := rewriteTokens(ctx, slices.Clone(statement), session); err == nil {
		parses, err := session.Parses(ctx, script.Main)
		if err != nil || parses {
			return script, err
		}
	}
	statement, err := rewriteClauses(statement)
	if err != nil {
		return Script{}, err
	}
	return rewriteTokens(ctx, rewriteOperators(statement, false), session)
}

// rewriteClauses rewrites LATERAL VIEW, LEFT SEMI and ANTI JOIN, and SORT, CLUSTER and DISTRIBUTE BY.
func rewriteClauses(statement sqltext.Tokens) (sqltext.Tokens, error) {
	e := newEdits(statement)
	// inWindow says of each open bracket whether it holds a window's definition.
	inWindow := []bool{false}
	var previous sqltext.Token
	for r := statement.Reader(); !r.Done(); {
		at, ahead := e.index(r), r
		isWindow := inWindow[len(inWindow)-1]
		switch {
		case previous.Is("."):
		case ahead.Accept("("):
			inWindow = append(inWindow, startsWindow(ahead))
		case ahead.Accept(")") && len(inWindow) > 1:
			inWindow = inWindow[:len(inWindow)-1]
		case ahead.Accept("LEFT", "SEMI", "JOIN") || ahead.Accept("LEFT", "ANTI", "JOIN"):
			e.replace(at, at+1, "")
		case isWindow && (ahead.Accept("DISTRIBUTE", "BY") || ahead.Accept("CLUSTER", "BY")):
			e.replace(at, at+1, "PARTITION")
		// The rows are in one partition here, so to sort each partition is to sort them all.
		case ahead.Accept("SORT", "BY") || ahead.Accept("CLUSTER", "BY"):
			e.replace(at, at+1, "ORDER")
		case ahead.Accept("DISTRIBUTE", "BY"):
			for !ahead.Done() && !endsDistribution(ahead) {
				skipGroupOrToken(&ahead)
			}
			e.replace(at, e.index(ahead), "")
			r = ahead
			continue
		case ahead.Accept("LATERAL", "VIEW"):
			if err := rewriteLateralView(e, at, ahead); err != nil {
				return nil, err
			}
		}
		previous = r.Next()
	}
	return e.apply(), nil
}

// startsWindow reports whether a bracket, which r is past, starts with a clause that only a window can start with.
func startsWindow(r sqltext.Reader) bool {
	return r.AcceptAny("DISTRIBUTE", "CLUSTER") && r.Accept("BY")
}

// laterClauses can follow a table or a list of expressions in a query.
var laterClauses = strings.Fields(`WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH UNION INTERSECT EXCEPT
	RETURNING ON )`)

func endsDistribution(r sqltext.Reader) bool {
	next := r.Peek()
	// A topic has a column named offset.
	if r.Accept("OFFSET") {
		return r.Peek().Kind == sqltext.Number || r.Peek().Is("(")
	}
	// What else could change the rows must stay, if only for DuckDB to refuse it.
	return next.IsAny(laterClauses...) || next.IsAny("SELECT", "MINUS") || r.Accept("SORT", "BY")
}
