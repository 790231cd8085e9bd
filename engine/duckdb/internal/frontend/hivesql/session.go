package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Session answers the questions that some rewrites have. It sees what the statement will see.
type Session interface {
	Querier
	// Place returns the catalog, the schema and the name of the table that a CREATE would make.
	Place(ctx context.Context, path []string, isTemporary bool) ([]string, error)
	// Locate returns the stored table or view that a name means, without its columns. It asks no broker.
	Locate(ctx context.Context, path []string) (table Table, exists bool, err error)
	// Inspect returns a table with its columns, or Hive's error if it does not exist.
	Inspect(ctx context.Context, path []string) (Table, error)
	// Layout returns what is stored for a name of three parts, whether or not such a table exists.
	Layout(ctx context.Context, path []string) (Layout, error)
	// MayBePartitioned reports whether any partitioned table has this name. It is quick enough for each INSERT.
	MayBePartitioned(ctx context.Context, name string) (bool, error)

	// Files returns the files that a pattern matches, or an error if the user may not read them.
	Files(ctx context.Context, pattern string) ([]string, error)
	// Parses reports whether DuckDB's parser takes a statement.
	Parses(ctx context.Context, statement sqltext.Tokens) (bool, error)
	// HasMacro reports whether a call of a bare name may mean a macro. alsoInSchema, unless empty, is searched too.
	HasMacro(ctx context.Context, name, alsoInSchema string) (bool, error)
	// Setting returns the value that the session has given a key, or "".
	Setting(key string) string
	// IsSpark reports whether the statement is in Spark's dialect.
	IsSpark() bool
}

// Querier runs queries of the engine's own, whose results are small. A NULL comes as an empty string.
type Querier interface {
	Query(ctx context.Context, sql string) ([][]string, error)
}

// Table is a table or a view.
type Table struct {
	// Path has its catalog, its schema and its name.
	Path []string
	// IsView is true for all that is no plain table. IsStream is true for those of them that the engine fills.
	IsView, IsStream bool
	HasChecks        bool
	Layout           Layout
	Columns          []Column
}

// Column is a column of a Table. Its Type and Default are DuckDB's SQL.
type Column struct {
	Name, Type, Default, Comment string
	IsRequired, IsGenerated      bool
}

// name returns the table's name for a message.
func (t Table) name() string { return strings.Join(t.Path[1:], ".") }

// quoted returns the table's name for DuckDB.
func (t Table) quoted() string { return sqltext.QuoteName(t.Path...) }

// storedColumns returns the names of the columns, without the generated ones.
func (t Table) storedColumns() (names []string) {
	for _, column := range t.Columns {
		if !column.IsGenerated {
			names = append(names, column.Name)
		}
	}
	return names
}

func (t Table) column(name string) (_ Column, ok bool) {
	at := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 {
		return Column{}, false
	}
	return t.Columns[at], true
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// quoteNames spells a list of columns for DuckDB.
func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqltext.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}
