package dialect

// maxDriverCallTokens is more than any DriverCall has. It saves listing the tokens of a long statement.
const maxDriverCallTokens = 32

// DriverCall is a statement in Spark's words that a JDBC driver sends by itself, whatever the engine.
type DriverCall uint8

// The calls, by their names in java.sql.Connection.
const (
	NoDriverCall DriverCall = iota
	GetSchema
	GetCatalog
	SetCatalog
)

// DriverCall returns the call that the statement is, or NoDriverCall. catalog is the argument of SetCatalog.
func (s *Statement) DriverCall() (call DriverCall, catalog string) {
	if s.scanned.Count() > maxDriverCallTokens {
		return NoDriverCall, ""
	}
	r := s.Tokens().Reader()
	switch {
	case r.Accept("SELECT", "current_database", "(", ")"):
		call = GetSchema
	case r.Accept("SELECT", "current_catalog", "(", ")"):
		call = GetCatalog
	case r.Accept("SET", "CATALOG") && r.Peek().IsName():
		call = SetCatalog
		catalog = r.Next().Value
	}
	if !r.Done() {
		return NoDriverCall, ""
	}
	return call, catalog
}
