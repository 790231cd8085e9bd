package hivesql

import (
	"context"
	"regexp"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file has functions of Hive's whose names stay free for users' macros, unlike those in macros.sql.
// A call becomes that of a helper, or a CAST, unless the session sees a macro of that name.

// helpers has the name of the helper for each function, without the prefix.
var helpers = map[string]string{
	"div": "div", "rlike": "rlike", "regexp": "rlike", "regexp_like": "rlike", "trunc": "trunc_date",
	"timestamp_seconds": "timestamp_seconds", "timestamp_millis": "timestamp_millis",
	"timestamp_micros": "timestamp_micros", "to_unix_timestamp": "to_unix_timestamp",
}

// castTypes has the type that each function casts to.
var castTypes = map[string]string{
	"boolean": "BOOLEAN", "tinyint": "TINYINT", "smallint": "SMALLINT", "int": "INT", "bigint": "BIGINT",
	"float": "FLOAT", "double": "DOUBLE", "decimal": "DECIMAL(10, 0)", "string": "STRING", "binary": "BLOB",
	"timestamp": "TIMESTAMP",
}

// beforeCalls are the words that an expression can follow.
var beforeCalls = strings.Fields(`SELECT DISTINCT ALL FROM WHERE HAVING QUALIFY ON BY AND OR NOT BETWEEN LIKE ILIKE
	CASE WHEN THEN ELSE DEFAULT RETURNING LIMIT`)

// rewriteCalls rewrites the calls of those functions, and the time zone 'Z'. Spark's dialect has its own.
func rewriteCalls(ctx context.Context, statement sqltext.Tokens, session Session) (sqltext.Tokens, error) {
	if session.IsSpark() {
		return statement, nil
	}
	e := newEdits(statement)
	// enclosing has the token before each open bracket.
	enclosing := []sqltext.Token{{}}
	var previous, beforePrevious sqltext.Token
	for r := statement.Reader(); !r.Done(); {
		at := e.index(r)
		token := r.Next()
		switch {
		case token.Is("("):
			enclosing = append(enclosing, previous)
		case token.Is(")") && len(enclosing) > 1:
			enclosing = enclosing[:len(enclosing)-1]
		case token.Kind == sqltext.String && token.Value == "Z":
			if previous.Is("ZONE") && beforePrevious.Is("TIME") || previous.Is("(") && beforePrevious.Is("timezone") {
				e.replace(at, at+1, "'UTC'")
			}
		case token.Kind == sqltext.Word && r.Peek().Is("(") && mayPrecedeCall(beforePrevious, previous):
			if err := e.rewriteCall(ctx, at, r, enclosing[len(enclosing)-1], session); err != nil {
				return nil, err
			}
		}
		beforePrevious, previous = previous, token
	}
	return e.apply(), nil
}

// mayPrecedeCall reports whether a name with brackets is a call after these two tokens, and no type, table or alias.
func mayPrecedeCall(beforePrevious, previous sqltext.Token) bool {
	if previous.Kind != sqltext.Symbol {
		return previous.IsAny(beforeCalls...)
	}
	isCast := previous.Is(":") && beforePrevious.Is(":")
	return !isCast && !previous.IsAny(".", ")")
}

// rewriteCall rewrites the call whose name is at an index, if it is one of Hive's. r is past the name.
// enclosing is the token before the bracket that the call is in.
func (e *edits) rewriteCall(
	ctx context.Context, at int, r sqltext.Reader, enclosing sqltext.Token, session Session,
) error {
	name := strings.ToLower(e.statement[at].Text)
	if helpers[name] == "" && castTypes[name] == "" {
		return nil
	}
	inside, isCall := r.Group()
	closing := len(readSoFar(e.statement, r).Trim()) - 1
	arguments := inside.Elements()
	switch {
	case !isCall || e.namesTable(r):
		return nil
	case name == "trunc" && !hasDateUnit(arguments):
		return nil
	case castTypes[name] != "" && (len(arguments) != 1 || isSizedType(inside, r, enclosing)):
		return nil
	}
	isUsers, err := session.HasMacro(ctx, name, viewSchema(e.statement))
	switch {
	case err != nil || isUsers:
	case castTypes[name] != "":
		e.replace(at, at+1, "CAST")
		e.prepend(closing, " AS "+castTypes[name])
	default:
		e.replace(at, at+1, HelperPrefix+helpers[name])
	}
	return err
}

// namesTable reports whether the name and the list before r are those of a CTE, or of an index's table.
func (e *edits) namesTable(r sqltext.Reader) bool {
	start := e.statement.Reader()
	isIndex := start.Accept("CREATE", "INDEX") || start.Accept("CREATE", "UNIQUE", "INDEX")
	isCTE := r.Accept("AS", "(") || r.Accept("AS", "MATERIALIZED", "(") || r.Accept("AS", "NOT") ||
		r.Accept("USING", "KEY")
	return isIndex || isCTE
}

// viewSchema returns the schema that a CREATE VIEW names, if any. The view's query sees the macros there.
func viewSchema(statement sqltext.Tokens) string {
	r := statement.Reader()
	if !r.Accept("CREATE", "VIEW") && !r.Accept("CREATE", "OR", "REPLACE", "VIEW") {
		return ""
	}
	r.Accept("IF", "NOT", "EXISTS")
	if path := r.Path(); len(path) > 1 {
		return path[len(path)-2]
	}
	return ""
}

// isSizedType reports whether a name with one argument is a type, as in TIMESTAMP(3) '...' or MAP(INT, DECIMAL(5)).
// after is past the argument.
func isSizedType(argument sqltext.Tokens, after sqltext.Reader, enclosing sqltext.Token) bool {
	isSize := len(argument) == 1 && argument[0].Kind == sqltext.Number
	next := after.Peek()
	return isSize && (next.Kind == sqltext.String || next.IsAny("WITH", "WITHOUT") || enclosing.Is("MAP"))
}

var dateUnit = regexp.MustCompile(`^[A-Za-z]+$`)

// hasDateUnit tells the arguments of Hive's trunc of a date from those of DuckDB's trunc of a number.
func hasDateUnit(arguments []sqltext.Tokens) bool {
	if len(arguments) != 2 || len(arguments[1]) != 1 {
		return false
	}
	unit := arguments[1][0]
	return unit.Kind == sqltext.String && dateUnit.MatchString(unit.Value)
}
