package sparksql

import (
	"slices"
	"strings"
)

// column is one that a FROM clause gives. Its name is that of its value.
type column struct {
	expr
	// table is the name by which the query knows the column's table.
	table string
	// needsTable marks a key of a join with USING, which only table.name and table.* mean.
	needsTable bool
}

// scope has what the names in an expression can mean.
type scope struct {
	*translator
	// parent is the scope of the query around this one, or nil.
	parent  *scope
	columns []column
	// tables are those in the FROM clause that may have columns which * leaves out.
	tables []storedTable
	// ctes has the columns of each table of a WITH, by its name in lower case.
	ctes map[string][]field
	// variables are those of the lambdas around the expression, with the innermost first.
	variables []expr
	// aliases are the select list's items so far. They come after the columns, unless prefersAlias says otherwise.
	aliases      []expr
	prefersAlias func(name string) bool
	// groups are the expressions of the GROUP BY.
	groups []expr
	// pivotFilter, if it has SQL, limits the rows of each aggregate.
	pivotFilter expr
}

// storedTable is a table of the database, as DuckDB's SQL names it, and under the two names that it has in a query.
type storedTable struct{ sql, name, alias string }

// inner returns the scope of a query inside s.
func (s *scope) inner() *scope { return &scope{translator: s.translator, parent: s} }

func (s *scope) cte(name string) (columns []field, ok bool) {
	for ; s != nil && !ok; s = s.parent {
		columns, ok = s.ctes[strings.ToLower(name)]
	}
	return columns, ok
}

// withoutBrackets are the functions that can be called by their name alone.
var withoutBrackets = []string{"current_date", "current_timestamp", "current_user", "session_user", "user"}

// resolve returns what a dotted name means.
func (s *scope) resolve(path []string) expr {
	if found, ok := pick(s.variables, path); ok {
		return found
	}
	if found, ok := pick(s.aliases, path); ok && s.prefersAlias != nil && s.prefersAlias(path[0]) {
		return found
	}
	if found, ok := s.findColumn(path); ok {
		return found
	}
	if name := strings.ToLower(path[0]); len(path) == 1 && slices.Contains(withoutBrackets, name) {
		return s.invoke(name)
	}
	if len(path) == 1 && strings.EqualFold(path[0], "grouping__id") {
		return s.grouping("grouping_id", nil).named(path[0])
	}
	if found, ok := pick(s.aliases, path); ok {
		if found.has(volatile) || found.generated != nil {
			return refuse("the alias %s of a random or generated value in its own SELECT", path[0])
		}
		return found
	}
	for outer := s.parent; outer != nil; outer = outer.parent {
		if found, ok := outer.findColumn(path); ok {
			return found
		}
	}
	for outer := s; outer != nil; outer = outer.parent {
		if found, ok := outer.findHiddenColumn(path); ok {
			return found
		}
	}
	const maxListed = 20
	names := joined(s.columns[:min(len(s.columns), maxListed)], ", ", func(c column) string { return c.name })
	return invalid("The column %s does not exist. There are: [%s]", strings.Join(path, "."), names)
}

// pick finds the value that a path starts with, and follows the rest of the path into it.
func pick(values []expr, path []string) (_ expr, ok bool) {
	var found expr
	for _, value := range values {
		if !value.isNamed || !strings.EqualFold(value.name, path[0]) {
			continue
		}
		if ok && value.sql != found.sql {
			return invalid("The name %s is ambiguous", path[0]), true
		}
		found, ok = value, true
	}
	found = found.named(path[0])
	for _, name := range path[1:] {
		found = member(found, name)
	}
	return found, ok
}

// maxQualifiers counts the catalog, the database and the table.
const maxQualifiers = 3

// findColumn takes as much of a path as it can for the name of a table.
func (s *scope) findColumn(path []string) (_ expr, ok bool) {
	for qualifiers := min(len(path)-1, maxQualifiers); qualifiers >= 0; qualifiers-- {
		var candidates []expr
		for _, c := range s.columns {
			isOfTable := qualifiers == 0 && !c.needsTable ||
				qualifiers > 0 && strings.EqualFold(c.table, path[qualifiers-1]) && !s.isColumn(path[:qualifiers-1])
			if isOfTable && strings.EqualFold(c.name, path[qualifiers]) {
				candidates = append(candidates, c.expr)
			}
		}
		if candidates != nil {
			return pick(candidates, path[qualifiers:])
		}
	}
	return expr{}, false
}

// isColumn reports whether what comes before a table's name is no database, but starts the path into a struct.
func (s *scope) isColumn(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(s.columns, func(c column) bool {
		return strings.EqualFold(c.table, path[0]) || c.typ.isNested() && strings.EqualFold(c.name, path[0])
	})
}

// findHiddenColumn asks the database for a column that * leaves out, such as a topic's headers.
func (s *scope) findHiddenColumn(path []string) (_ expr, ok bool) {
	name := path[len(path)-1]
	if !slices.Contains(hiddenColumns, strings.ToLower(name)) {
		return expr{}, false
	}
	var candidates []expr
	for _, table := range s.tables {
		if len(path) > 1 && !strings.EqualFold(table.name, path[len(path)-2]) {
			continue
		}
		if columns, err := s.describe("SELECT " + name + " FROM " + table.sql + " AS t"); err == nil {
			candidates = append(candidates, storedColumn(table.alias, columns[0]))
		}
	}
	return pick(candidates, []string{name})
}

var hiddenColumns = []string{"headers", "filename", "rowid"}
