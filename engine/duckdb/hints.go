package duckdb

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

var optionsHint = regexp.MustCompile(`(?is)^/\*\+.*\bOPTIONS\s*\(`)

// keepHints makes a token of each OPTIONS hint, which as a comment would be passed over or trimmed.
func keepHints(tokens sqltext.Tokens) {
	for i, token := range tokens {
		if token.Kind == sqltext.Comment && optionsHint.MatchString(token.Text) {
			tokens[i] = sqltext.Verbatim(token.Text)
		}
	}
}

func isHint(token sqltext.Token) bool {
	return token.Kind == sqltext.Symbol && optionsHint.MatchString(token.Text)
}

// afterTables are the words that may follow a table's name and are no alias.
var afterTables = strings.Fields(`WHERE JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ASOF POSITIONAL ON USING GROUP HAVING QUALIFY WINDOW
	ORDER LIMIT OFFSET FETCH UNION EXCEPT INTERSECT SELECT TABLESAMPLE PIVOT UNPIVOT RETURNING`)

var errMisplacedHint = engine.Errorf(engine.Invalid, "An OPTIONS hint goes right after the name of a topic or a Kafka table in FROM or JOIN, before its alias")

// applyHints replaces each table that has a hint with a subquery of its stream, whose definition then carries the hint.
func (s *session) applyHints(ctx context.Context, statement sqltext.Tokens) (sqltext.Tokens, error) {
	for at := slices.IndexFunc(statement, isHint); at >= 0; at = slices.IndexFunc(statement, isHint) {
		start, path := tableBefore(statement[:at])
		if path == nil || len(path) == 1 && hasCTE(statement, path[0]) {
			return nil, errMisplacedHint
		}
		table, err := s.find(ctx, path)
		switch {
		case err != nil:
			return nil, err
		case table == nil:
			return nil, engine.Errorf(engine.NotFound, "The table %s, which has an OPTIONS hint, does not exist", strings.Join(path, "."))
		case table.stream == nil:
			return nil, errMisplacedHint
		}
		definition := *table.stream
		if definition.Hint, err = optionsIn(statement[at].Text); err != nil {
			return nil, err
		}
		sql, after := " ("+selectStream(definition)+") ", statement[at+1:].Reader()
		if next := after.Peek(); !next.IsName() || slices.ContainsFunc(afterTables, next.Is) {
			sql += sqltext.QuoteName(path[len(path)-1]) + " "
		}
		statement = slices.Concat(statement[:start], sqltext.Tokens{sqltext.Verbatim(sql)}, statement[at+1:])
	}
	return statement, nil
}

// tableBefore returns the name with which the text ends and where that starts, if it stands where a table is read.
func tableBefore(text sqltext.Tokens) (start int, path []string) {
	for r := text.Reader(); !r.Done(); {
		if !r.AcceptAny("FROM", "JOIN", ",", "(") {
			r.Next()
		} else if ahead := r; ahead.Path() != nil && ahead.Done() {
			start = len(text.Trim()) - len(r.Rest())
			return start, r.Path()
		}
	}
	return 0, nil
}

func hasCTE(statement sqltext.Tokens, name string) bool {
	for r := statement.Reader(); !r.Done(); {
		if !r.AcceptAny("WITH", ",") {
			r.Next()
			continue
		}
		ahead := r
		ahead.Accept("RECURSIVE")
		isNamed := strings.EqualFold(ahead.Next().Value, name)
		if ahead.Group(); isNamed && ahead.Accept("AS") && ahead.AcceptAny("(", "NOT", "MATERIALIZED") {
			return true
		}
	}
	return false
}

// optionsIn returns what is inside OPTIONS(). Other hints in the comment only steer Flink's planner.
func optionsIn(comment string) (string, error) {
	tokens, err := sqltext.Lex(strings.TrimSuffix(strings.TrimPrefix(comment, "/*+"), "*/"))
	var lists []string
	for r := sqltext.Tokens(tokens).Reader(); !r.Done(); {
		isOptions := r.Next().Is("OPTIONS")
		if inside, _ := r.Group(); isOptions && len(inside) > 0 {
			lists = append(lists, inside.Text())
		}
	}
	if err != nil || lists == nil {
		return "", engine.Errorf(engine.Invalid, "The hint is not of the form /*+ OPTIONS('key'='value', ...) */")
	}
	return strings.Join(lists, ", "), nil
}
