package frontend

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// The kinds of error that DuckDB reports for text that it cannot parse, and for names that it cannot resolve.
const (
	parserError = "parser"
	binderError = "binder"
)

// analysis is what DuckDB makes of a statement that it does not run. An error in it aborts no transaction.
type analysis struct {
	// ErrorKind is empty if there is no error. ErrorAt is an offset in the statement's bytes.
	ErrorKind string `json:"error_type"`
	ErrorAt   int    `json:"position,string"`
	// Statements has the syntax tree of a query. DuckDB gives none for other statements.
	Statements []node `json:"statements"`
}

// parse has DuckDB parse a statement. That touches nothing, so the statement need not have passed the guard.
func (s *Session) parse(ctx context.Context, sql string) (analysis, error) {
	return s.analyse(ctx, "json_serialize_sql", sql)
}

// bind has DuckDB resolve the names of a statement, which must have passed the guard.
func (s *Session) bind(ctx context.Context, sql string) (analysis, error) {
	return s.analyse(ctx, "json_serialize_plan", sql)
}

func (s *Session) analyse(ctx context.Context, function, sql string) (analysis, error) {
	const call = "SELECT system.main.%s(%s, skip_null := true, skip_empty := true)"
	rows, err := s.runtime.Strings(ctx, fmt.Sprintf(call, function, sqltext.QuoteString(sql)))
	if err != nil {
		return analysis{}, err
	}
	var result analysis
	if err := json.Unmarshal([]byte(rows[0][0]), &result); err != nil {
		return analysis{}, fmt.Errorf("reading the result of %s: %w", function, err)
	}
	return result, nil
}

// node is a query, a table or an expression in DuckDB's syntax tree. A field that it lacks reads as empty.
type node map[string]any

func (n node) kind() string { return n.text("type") }

func (n node) isQuery() bool { return strings.HasSuffix(n.kind(), "_NODE") }

func (n node) text(field string) string {
	text, _ := n[field].(string)
	return text
}

func (n node) texts(field string) (texts []string) {
	list, _ := n[field].([]any)
	for _, element := range list {
		text, _ := element.(string)
		texts = append(texts, text)
	}
	return texts
}

func (n node) child(field string) node {
	child, _ := n[field].(map[string]any)
	return child
}

// columnPath returns the parts of a column's name, also where a function is called on it, as in headers.len().
// It is empty for any other node.
func (n node) columnPath() []string {
	if function := n.child("qualified_name").texts("path"); n.kind() == "FUNCTION" && len(function) > 0 {
		return function[:len(function)-1]
	}
	return n.texts("column_names")
}

// location returns the offset of the node's first byte. ok is false for a node that the parser has made up.
func (n node) location() (offset int, ok bool) {
	length, _ := n["query_location_length"].(float64)
	if length == 0 {
		return 0, false
	}
	start, _ := n["query_location"].(float64)
	return int(start), true
}

// below returns the nodes under n at any depth, without those in its subqueries unless withSubqueries is set.
func (n node) below(withSubqueries bool) (found []node) {
	var visit func(value any)
	visitFields := func(parent node) {
		for _, field := range slices.Sorted(maps.Keys(parent)) {
			visit(parent[field])
		}
	}
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, element := range value {
				visit(element)
			}
		case map[string]any:
			if withSubqueries || !node(value).isQuery() {
				found = append(found, value)
				visitFields(value)
			}
		}
	}
	visitFields(n)
	return found
}

// joinedTables returns the tables that a FROM clause joins, from left to right.
func joinedTables(from node) []node {
	if from.kind() != "JOIN" {
		return []node{from}
	}
	return append(joinedTables(from.child("left")), joinedTables(from.child("right"))...)
}
