// Package syntax reads and changes DuckDB's syntax tree of a query, which json_serialize_sql gives as JSON.
//
// Start with [Node]. text.go has DuckDB turn text into a tree, and a tree back into text.
package syntax

import (
	"maps"
	"slices"
	"strings"
)

// Node is a query, a table or an expression in DuckDB's syntax tree. A field that it lacks reads as empty.
type Node map[string]any

// Kind returns the node's type, such as "FUNCTION" or "SELECT_NODE".
func (n Node) Kind() string { return n.Text("type") }

// IsQuery reports whether the node is a SELECT or a set operation.
func (n Node) IsQuery() bool { return strings.HasSuffix(n.Kind(), "_NODE") }

// Text returns a field that is a string.
func (n Node) Text(field string) string {
	text, _ := n[field].(string)
	return text
}

// Texts returns a field that is a list of strings.
func (n Node) Texts(field string) (texts []string) {
	list, _ := n[field].([]any)
	for _, element := range list {
		text, _ := element.(string)
		texts = append(texts, text)
	}
	return texts
}

// Child returns a field that is a node.
func (n Node) Child(field string) Node {
	child, _ := n[field].(map[string]any)
	return child
}

// Children returns a field that is a list of nodes.
func (n Node) Children(field string) (children []Node) {
	list, _ := n[field].([]any)
	for _, element := range list {
		child, _ := element.(map[string]any)
		children = append(children, child)
	}
	return children
}

// Modifier returns a query's DISTINCT, ORDER BY or LIMIT by its kind, such as "ORDER_MODIFIER", or nil.
func (n Node) Modifier(kind string) Node {
	for _, modifier := range n.Children("modifiers") {
		if modifier.Kind() == kind {
			return modifier
		}
	}
	return nil
}

// ColumnPath returns the parts of a column's name, also where a function is called on it, as in headers.len().
// It is empty for any other node.
func (n Node) ColumnPath() []string {
	if function := n.Child("qualified_name").Texts("path"); n.Kind() == "FUNCTION" && len(function) > 0 {
		return function[:len(function)-1]
	}
	return n.Texts("column_names")
}

// Location returns the offset of the node's first byte. ok is false for a node that the parser has made up.
func (n Node) Location() (offset int, ok bool) {
	length, _ := n["query_location_length"].(float64)
	if length == 0 {
		return 0, false
	}
	start, _ := n["query_location"].(float64)
	return int(start), true
}

// Below returns the nodes under n at any depth, without those in its subqueries unless withSubqueries is set.
func (n Node) Below(withSubqueries bool) (found []Node) {
	var visit func(value any)
	visitFields := func(parent Node) {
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
			if withSubqueries || !Node(value).IsQuery() {
				found = append(found, value)
				visitFields(value)
			}
		}
	}
	visitFields(n)
	return found
}

// JoinedTables returns the tables that a FROM clause joins, from left to right.
func JoinedTables(from Node) []Node {
	if from.Kind() != "JOIN" {
		return []Node{from}
	}
	return append(JoinedTables(from.Child("left")), JoinedTables(from.Child("right"))...)
}
