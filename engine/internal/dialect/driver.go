package dialect

import "github.com/tailgate-sql/tailgate/internal/sql/sqltext"

// DriverCall is a statement in Spark's words that a JDBC driver sends by itself, whatever the engine.
type DriverCall uint8

// The calls, by their names in java.sql.Connection.
const (
	NoDriverCall DriverCall = iota
	GetSchema
	GetCatalog
	SetCatalog
)

// ReadDriverCall also returns the argument of SetCatalog.
func ReadDriverCall(statement sqltext.Tokens) (call DriverCall, catalog string) {
	r := statement.Reader()
	switch {
	case r.Accept("SELECT", "current_database", "(", ")"):
		call = GetSchema
	case r.Accept("SELECT", "current_catalog", "(", ")"):
		call = GetCatalog
	case r.Accept("SET", "CATALOG") && r.Peek().IsName():
		call, catalog = SetCatalog, r.Next().Value
	}
	if !r.Done() {
		return NoDriverCall, ""
	}
	return call, catalog
}
