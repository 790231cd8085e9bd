package frontend

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/catalog"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// A topic without DDL has the column headers only where a query names it. DuckDB's C API has no hidden columns, so:
//
//  1. DuckDB binds the statement with five columns for each topic. If that works, the name means something else.
//  2. Otherwise its syntax tree tells which SELECTs name the column. There, each topic becomes a subquery with six.
//  3. Those SELECTs' stars get an EXCLUDE, and other ways to see all columns are refused (headerstars.go).

// addHeaders gives topics the column headers where a script names it. The script's topics must have their views.
// intoView says that it is an INSERT into a view. If nothing is changed, no script is returned.
func (s *Session) addHeaders(
	ctx context.Context, script runtime.Script, intoView bool,
) (_ runtime.Script, changed bool, _ error) {
	namesHeaders := func(token sqltext.Token) bool { return token.IsName() && isHeaders(token.Value) }
	if len(s.clusters) == 0 || !slices.ContainsFunc(script.Main, namesHeaders) {
		return runtime.Script{}, false, nil
	}
	e := newEditor(script.SQL)
	// DuckDB binds no INSERT into a view, and the table that an overwrite fills is yet to be made.
	failure, err := s.bindingError(ctx, e.tokens, intoView || script.Replaces != nil)
	if err != nil || failure == "" {
		return runtime.Script{}, false, err
	}
	selects, err := s.selectsIn(ctx, e)
	if err != nil {
		return runtime.Script{}, false, err
	}
	for _, query := range selects {
		if err := s.addHeadersTo(ctx, query); err != nil {
			return runtime.Script{}, false, err
		}
	}
	if len(e.replacements) == 0 {
		return runtime.Script{}, false, nil
	}
	rewritten := script.Script
	rewritten.Main = sqltext.DuckDB.Scan(e.edited()).Tokens().Trim()
	script, err = s.guarded(ctx, rewritten)
	return script, err == nil, err
}

func isHeaders(name string) bool { return strings.EqualFold(name, stream.HeadersColumn) }

// bindingError returns why DuckDB's binder refuses a statement, or with onlySource the query of an INSERT.
// It returns "" if the binder does not.
func (s *Session) bindingError(ctx context.Context, statement sqltext.Tokens, onlySource bool) (string, error) {
	if insert, ok := (hivesql.Script{Main: statement}).Insert(); ok && onlySource {
		// A source with a clause of the INSERT's could mean something else in a query, which the guard has not seen.
		parsed, err := s.parse(ctx, statement.Text())
		if err != nil || parsed.ErrorKind == parserError || insert.HasTableClauses() {
			return "", err
		}
		statement = insert.Select("*")
	}
	bound, err := s.bind(ctx, statement.Text())
	if bound.ErrorKind != binderError {
		return "", err
	}
	return bound.ErrorMessage, nil
}

// selectQuery is one SELECT of a statement.
type selectQuery struct {
	syntax.Node
	editor *editor
	// base is the offset in the statement from which the locations of its nodes count.
	base int
}

// cursorAt returns a cursor at a node's first token. ok is false if the node is not in the text.
func (q selectQuery) cursorAt(n syntax.Node) (_ cursor, ok bool) {
	offset, ok := n.Location()
	if !ok {
		return cursor{}, false
	}
	index, ok := q.editor.tokenAt(q.base + offset)
	return q.editor.cursorAt(index), ok
}

// selectsIn returns every SELECT of a statement.
// DuckDB gives the tree only of a query, so for another statement it is asked about the queries inside.
func (s *Session) selectsIn(ctx context.Context, e *editor) (selects []selectQuery, _ error) {
	for start := 0; start < len(e.tokens); start++ {
		token := e.tokens[start]
		mayStartQuery := start == 0 || token.IsAny("SELECT", "WITH") ||
			token.Is("FROM") && e.tokens[e.previous(start)].IsAny("(", "AS")
		if !mayStartQuery {
			continue
		}
		end := start + lengthInBrackets(e.tokens[start:])
		parsed, err := s.parse(ctx, e.sql[e.starts[start]:e.starts[end]])
		if err != nil {
			return nil, err
		}
		if len(parsed.Statements) != 1 {
			continue
		}
		for _, n := range parsed.Statements[0].Below(true) {
			if n.Kind() == "SELECT_NODE" {
				selects = append(selects, selectQuery{Node: n, editor: e, base: e.starts[start]})
			}
		}
		start = end
	}
	return selects, nil
}

// lengthInBrackets returns how many tokens come before a bracket that closes what was opened before them all.
func lengthInBrackets(tokens sqltext.Tokens) int {
	depth := 0
	for i, token := range tokens {
		switch {
		case token.Is("("):
			depth++
		case token.Is(")") && depth == 0:
			return i
		case token.Is(")"):
			depth--
		}
	}
	return len(tokens)
}

// addHeadersTo gives the column to each topic in a SELECT's FROM clause whose headers the SELECT may mean.
func (s *Session) addHeadersTo(ctx context.Context, q selectQuery) error {
	var columns []syntax.Node
	for _, n := range q.Below(true) {
		if len(n.ColumnPath()) > 0 {
			columns = append(columns, n)
		}
	}
	var aliases []string
	for _, table := range syntax.JoinedTables(q.Child("from_table")) {
		alias := aliasOf(table)
		if !slices.ContainsFunc(columns, func(column syntax.Node) bool { return mayBeHeadersOf(alias, column) }) {
			continue
		}
		isTopic, err := s.widenTopic(ctx, q, table)
		if err != nil {
			return err
		}
		if isTopic {
			aliases = append(aliases, alias)
			q.dropSchema(table, columns)
		}
	}
	if aliases == nil {
		return nil
	}
	return q.hideHeaders(aliases, columns)
}

// aliasOf returns the name by which a query knows one of its tables.
func aliasOf(table syntax.Node) string {
	if alias := table.Text("alias"); alias != "" {
		return alias
	}
	return table.Text("table_name")
}

// mayBeHeadersOf reports whether a column reference is headers, alone or after the alias.
func mayBeHeadersOf(alias string, column syntax.Node) bool {
	path := column.ColumnPath()
	last := len(path) - 1
	return isHeaders(path[last]) && (last == 0 || strings.EqualFold(path[last-1], alias))
}

// widenTopic replaces a table with a subquery that also has headers, if the table is a topic without DDL.
func (s *Session) widenTopic(ctx context.Context, q selectQuery, table syntax.Node) (isTopic bool, _ error) {
	c, ok := q.cursorAt(table)
	if !ok {
		return false, nil
	}
	// DuckDB also takes an alias before the table, with a colon.
	if ahead := c; ahead.Next().IsName() && ahead.Accept(":") {
		c = ahead
	}
	start := c.index()
	definition, err := s.readStream(ctx, &c, table)
	if err != nil || definition.Topic == "" || definition.Headers {
		return false, err
	}
	if table["column_name_alias"] != nil {
		return false, refuseBesideHeaders("a list of new names for the topic's columns")
	}
	definition.Headers = true
	subquery := " (" + catalog.SelectStream(definition) + ") "
	if table.Text("alias") == "" {
		subquery += sqltext.QuoteName(aliasOf(table)) + " "
	}
	q.editor.replace(start, c.index(), subquery)
	return true, nil
}

// readStream reads a table's name, or the subquery that applyHints has made of one, and returns the stream's
// definition. That is empty if the table is no stream.
func (s *Session) readStream(ctx context.Context, c *cursor, table syntax.Node) (stream.Definition, error) {
	if c.Accept("(", "SELECT", "*", "FROM", runtime.StreamFunction, "(") {
		argument := c.Next()
		if argument.Kind != sqltext.String || !c.Accept(")", ")") {
			return stream.Definition{}, nil
		}
		return stream.Decode(argument.Value)
	}
	path := c.Path()
	if table.Kind() != "BASE_TABLE" || path == nil || len(path) == 1 && hasCTE(c.editor.tokens, path[0]) {
		return stream.Definition{}, nil
	}
	found, exists, err := s.catalog.Find(ctx, path)
	switch {
	case err != nil:
		return stream.Definition{}, err
	case !exists && len(path) > 1 && s.catalog.IsCluster(strings.TrimSuffix(path[len(path)-2], "_snapshot")):
		// DuckDB would miss only the column, since it has the views of deleted and forbidden topics too.
		return stream.Definition{}, engine.Errorf(engine.NotFound, "The topic %s does not exist", path[len(path)-1])
	case found.Stream == nil:
		return stream.Definition{}, nil
	}
	return *found.Stream, nil
}

// dropSchema turns each schema.table.column of a table into table.column, since a subquery is in no schema.
func (q selectQuery) dropSchema(table syntax.Node, columns []syntax.Node) {
	for _, column := range columns {
		path := column.Texts("column_names")
		tableAt := len(path) - 2
		isOfTable := tableAt > 0 && strings.EqualFold(path[tableAt], table.Text("table_name")) &&
			strings.EqualFold(path[tableAt-1], table.Text("schema_name"))
		c, ok := q.cursorAt(column)
		if !isOfTable || !ok {
			continue
		}
		start := c.index()
		for range tableAt {
			c.Next()
			c.Accept(".")
		}
		q.editor.replace(start, c.index(), " ")
	}
}
