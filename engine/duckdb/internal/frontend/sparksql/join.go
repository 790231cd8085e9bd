package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

var joinKeywords = map[string]string{
	"INNER": " JOIN ", "LEFT": " LEFT JOIN ", "RIGHT": " RIGHT JOIN ", "FULL": " FULL JOIN ",
	"SEMI": " SEMI JOIN ", "ANTI": " ANTI JOIN ",
}

func (s *scope) join(n syntax.Node) (source, error) {
	kind, form := n.Text("join_type"), n.Text("ref_type")
	isKnown := joinKeywords[kind] != "" && slices.Contains([]string{"REGULAR", "CROSS", "NATURAL"}, form)
	if !isKnown || n.Text("alias") != "" {
		return source{}, unsupported("a join of the kind %s %s, or one with an alias", form, kind)
	}
	left, err := s.source(n.Child("left"))
	if err != nil {
		return source{}, err
	}
	both := s.inner()
	both.columns, both.tables = left.columns, left.tables
	right, err := both.source(n.Child("right"))
	if err != nil {
		return source{}, err
	}
	if n.Child("right").Kind() == "JOIN" {
		right.sql = "(" + right.sql + ")"
	}
	both.columns, both.tables = slices.Concat(left.columns, right.columns), slices.Concat(left.tables, right.tables)
	result := source{columns: both.columns, tables: both.tables}
	keyword, on := joinKeywords[kind], " ON true"
	switch keys := joinKeys(n, left, right); {
	case form == "CROSS":
		keyword, on = " CROSS JOIN ", ""
	case keys != nil:
		result.columns, on, err = s.joinUsing(kind, keys, left, right)
	case n.Child("condition") != nil:
		on, err = both.clause(" ON ", n.Child("condition"))
	}
	if kind == "SEMI" || kind == "ANTI" {
		result.columns = result.columns[:max(len(result.columns)-len(right.columns), 0)]
		result.tables = left.tables
	}
	result.sql = left.sql + keyword + right.sql + on
	return result, err
}

// joinKeys returns the names in USING, or those that both sides of a NATURAL JOIN have.
func joinKeys(n syntax.Node, left, right source) (keys []string) {
	if n.Text("ref_type") != "NATURAL" {
		return n.Texts("using_columns")
	}
	for _, c := range left.columns {
		if _, ok := (&scope{columns: right.columns}).findColumn([]string{c.name}); ok && !c.needsTable {
			keys = append(keys, c.name)
		}
	}
	return keys
}

// joinUsing returns the columns and the condition of a join by equal names. The keys come first, and only once.
func (s *scope) joinUsing(kind string, keys []string, left, right source) (_ []column, on string, _ error) {
	var merged, conditions []expr
	for _, key := range keys {
		a, inLeft := (&scope{columns: left.columns}).findColumn([]string{key})
		b, inRight := (&scope{columns: right.columns}).findColumn([]string{key})
		if !inLeft || !inRight {
			return nil, "", invalidf("The column %s in USING is not on both sides of the join", key)
		}
		conditions = append(conditions, compare(a, "=", b))
		switch kind {
		case "RIGHT":
			a = b
		case "FULL":
			a = s.invoke("coalesce", a, b)
		}
		merged = append(merged, a.named(key))
	}
	columns := slices.Concat(columnsOf("", merged), keysFirst(keys, left.columns), keysFirst(keys, right.columns))
	condition := infix("AND", conditions)
	return columns, " ON " + condition.sql, condition.err
}

// keysFirst returns one side's columns as table.* gives them. Only the table's name reaches its own keys.
func keysFirst(keys []string, columns []column) (ordered []column) {
	others := slices.Clone(columns)
	for _, key := range keys {
		isKey := func(c column) bool { return strings.EqualFold(c.name, key) }
		for _, c := range others {
			if isKey(c) {
				c.needsTable = true
				ordered = append(ordered, c)
			}
		}
		others = slices.DeleteFunc(others, isKey)
	}
	return append(ordered, others...)
}
