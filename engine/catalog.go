package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// Catalog is an optional interface of a Session, for JDBC's metadata calls.
// The gateway sorts the entries and builds the rows.
type Catalog interface {
	// Schemas returns all schemas that the session can see.
	Schemas(ctx context.Context) ([]Schema, error)
	// Tables returns the tables that match filter.
	Tables(ctx context.Context, filter Filter) ([]Table, error)
	// Columns returns the columns of the tables that match filter, each table's in their order.
	Columns(ctx context.Context, filter Filter) ([]Column, error)
}

// FunctionCatalog is an optional interface of a Session, which lists the functions that SQL can call.
type FunctionCatalog interface {
	Functions(ctx context.Context) ([]Function, error)
}

// KeyCatalog is an optional interface of a Session, which lists the keys of tables.
type KeyCatalog interface {
	// Keys returns the primary and foreign keys of the tables that match filter.
	Keys(ctx context.Context, filter Filter) ([]Key, error)
}

// Filter selects tables. Its zero value selects all.
type Filter struct {
	Catalog, Schema, Table Pattern
}

// Matches reports whether the filter selects the table.
func (f Filter) Matches(table TableName) bool {
	return f.Catalog.Matches(table.Catalog) && f.Schema.Matches(table.Schema) && f.Table.Matches(table.Name)
}

// Schema is what Hive calls a database.
type Schema struct {
	Catalog, Name string
}

// TableName is the full name of a table.
type TableName struct {
	Catalog, Schema, Name string
}

// Table is a table, a view, a topic or a stream.
type Table struct {
	TableName
	IsView  bool
	Comment string
}

// Column is a column of a table.
type Column struct {
	Table TableName
	Name  string
	// Type is the type that the column has in a result.
	Type arrow.DataType
	// TypeName is Hive's name for the type, where Type only carries its values: DECIMAL(10,2) as a string, say.
	TypeName string
	Nullable bool
	Comment  string
	// Default is an expression in the engine's SQL, or empty.
	Default string
	// Generated means that the values are computed from other columns.
	Generated bool
}

// Function is a function that SQL can call.
type Function struct {
	Name, Comment string
	ReturnsTable  bool
}

// Key is a primary key or, when References is set, a foreign key.
type Key struct {
	Name              string
	Table             TableName
	Columns           []string
	References        *TableName
	ReferencedColumns []string
}
