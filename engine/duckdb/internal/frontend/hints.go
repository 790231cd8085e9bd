package frontend

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// optionsHint matches a comment with Flink's /*+ OPTIONS('key'='value') */, which changes how one stream is read.
var optionsHint = regexp.MustCompile(`(?is)^/\*\+.*\bOPTIONS\s*\(`)

// strippedHint matches a comment that was such a hint, until a tool dropped its + or put a blank before that.
var strippedHint = regexp.MustCompile(`(?i)^/\*(\s+\+)?\s*OPTIONS\s*\(\s*['"]`)

// afterTables are the words that may follow a table's name and are no alias.
var afterTables = strings.Fields(`WHERE JOIN INNER LEFT RIGHT FULL CROSS NATURAL SEMI ANTI ASOF POSITIONAL ON USING
	GROUP HAVING QUALIFY WINDOW ORDER LIMIT OFFSET FETCH UNION EXCEPT INTERSECT SELECT TABLESAMPLE PIVOT UNPIVOT
	RETURNING`)

var errMisplacedHint = engine.Errorf(engine.Invalid,
	"An OPTIONS hint goes right after the name of a topic or a Kafka table in FROM or JOIN, before its alias")

// keepHints makes a token of each OPTIONS hint, which as a comment would be passed over or trimmed.
func keepHints(tokens sqltext.Tokens) {
	for i, token := range tokens {
		if token.Kind == sqltext.Comment && optionsHint.MatchString(token.Text) {
			tokens[i] = sqltext.Verbatim(token.Text)
		}
	}
}

// pointOutStrippedHint logs that a comment which looks like a hint does nothing, and how to do without the hint.
func (s *Session) pointOutStrippedHint(statement *sqltext.Scanned, log func(string)) {
	if !hasStrippedHint(statement) {
		return
	}
	cluster := "<cluster>"
	if names := slices.Collect(maps.Keys(s.clusters)); len(names) == 1 {
		cluster = names[0]
	}
	log("Warning: the comment /* OPTIONS(...) */ does nothing, since a hint starts with /*+. " +
		"Some tools, such as Superset, strip the +. To read a topic as it stands without a hint, " +
		"SET tailgate.stream.mode=snapshot, or read it from the schema " + cluster + "_snapshot.")
}

func hasStrippedHint(statement *sqltext.Scanned) bool {
	if !strings.Contains(statement.Text(), "/*") {
		return false
	}
	for token := range statement.All() {
		if token.Kind == sqltext.Comment && strippedHint.MatchString(token.Text) {
			return true
		}
	}
	return false
}

// isKeptHint reports whether keepHints has made the token.
func isKeptHint(token sqltext.Token) bool {
	return token.Kind == sqltext.Symbol && strings.HasPrefix(token.Text, "/*+") && optionsHint.MatchString(token.Text)
}

// applyHints replaces each table that has a hint with a subquery of its stream, whose definition carries the hint.
func (s *Session) applyHints(ctx context.Context, statement sqltext.Tokens) (sqltext.Tokens, error) {
	for {
		hintAt := slices.IndexFunc(statement, isKeptHint)
		if hintAt < 0 {
			return statement, nil
		}
		tableAt, path := tableBefore(statement[:hintAt])
		if path == nil || len(path) == 1 && hasCTE(statement, path[0]) {
			return nil, errMisplacedHint
		}
		definition, err := s.hintedStream(ctx, path, statement[hintAt].Text)
		if err != nil {
			return nil, err
		}
		subquery := " (" + catalog.SelectStream(definition) + ") "
		after := statement[hintAt+1:]
		if !startsWithAlias(after) {
			subquery += sqltext.QuoteName(path[len(path)-1]) + " "
		}
		statement = slices.Concat(statement[:tableAt], sqltext.Tokens{sqltext.Verbatim(subquery)}, after)
	}
}

// hintedStream returns the definition of the named stream, with the options of the hint.
func (s *Session) hintedStream(ctx context.Context, path []string, hint string) (stream.Definition, error) {
	table, exists, err := s.catalog.Find(ctx, path)
	switch {
	case err != nil:
		return stream.Definition{}, err
	case !exists:
		return stream.Definition{}, engine.Errorf(engine.NotFound,
			"The table %s, which has an OPTIONS hint, does not exist", strings.Join(path, "."))
	case table.Stream == nil:
		return stream.Definition{}, errMisplacedHint
	}
	definition := *table.Stream
	definition.Hint, err = optionsIn(hint)
	return definition, err
}

func startsWithAlias(afterTable sqltext.Tokens) bool {
	r := afterTable.Reader()
	return r.Peek().IsName() && !r.Peek().IsAny(afterTables...)
}

// tableBefore returns the name with which the text ends and where that starts, if it stands where a table is read.
func tableBefore(text sqltext.Tokens) (start int, path []string) {
	for r := text.Reader(); !r.Done(); {
		if !r.Next().IsAny("FROM", "JOIN", ",", "(") {
			continue
		}
		ahead := r
		path = ahead.Path()
		if path != nil && ahead.Done() {
			return len(text.Trim()) - len(r.Rest()), path
		}
	}
	return 0, nil
}

// hasCTE reports whether any WITH clause of the statement defines the name.
func hasCTE(statement sqltext.Tokens, name string) bool {
	for r := statement.Reader(); !r.Done(); {
		if !r.Next().IsAny("WITH", ",") {
			continue
		}
		ahead := r
		ahead.Accept("RECURSIVE")
		if !strings.EqualFold(ahead.Next().Value, name) {
			continue
		}
		ahead.Group() // The names of its columns.
		if ahead.Accept("AS") && ahead.AcceptAny("(", "NOT", "MATERIALIZED") {
			return true
		}
	}
	return false
}

// optionsIn returns what is inside OPTIONS(). Other hints in the comment only steer Flink's planner.
func optionsIn(comment string) (string, error) {
	scanned := sqltext.Hive.Scan(strings.TrimSuffix(strings.TrimPrefix(comment, "/*+"), "*/"))
	var lists []string
	for r := scanned.Tokens().Reader(); !r.Done(); {
		name := r.Next()
		arguments, _ := r.Group()
		if name.Is("OPTIONS") && len(arguments) > 0 {
			lists = append(lists, arguments.Text())
		}
	}
	if scanned.Err() != nil || lists == nil {
		return "", engine.Errorf(engine.Invalid, "The hint is not of the form /*+ OPTIONS('key'='value', ...) */")
	}
	return strings.Join(lists, ", "), nil
}
