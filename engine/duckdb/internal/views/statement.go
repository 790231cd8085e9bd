package views

import (
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const createUsage = "CREATE [OR REPLACE] MATERIALIZED VIEW [IF NOT EXISTS] name [(column, ...)] AS query"

// createStatement is a CREATE MATERIALIZED VIEW.
type createStatement struct {
	orReplace, ifNotExists bool
	path, columns          []string
	// query is text from frontend.StoredText.
	query string
}

// isCreate reports whether the statement at r creates a materialized view.
func isCreate(r sqltext.Reader) bool {
	if !r.Accept("CREATE") {
		return false
	}
	r.Accept("OR", "REPLACE")
	r.AcceptAny("TEMP", "TEMPORARY")
	return r.Accept("MATERIALIZED", "VIEW")
}

// readCreate reads a statement for which isCreate holds.
func readCreate(r sqltext.Reader, isSpark bool) (c createStatement, _ error) {
	r.Accept("CREATE")
	c.orReplace = r.Accept("OR", "REPLACE")
	if r.AcceptAny("TEMP", "TEMPORARY") {
		return c, engine.Errorf(engine.Unsupported, "A materialized view cannot be temporary, since it runs with no "+
			"client. For a result that ends with the session, put EMIT CHANGES after the query")
	}
	r.Accept("MATERIALIZED", "VIEW")
	c.ifNotExists = !c.orReplace && r.Accept("IF", "NOT", "EXISTS")
	c.path = readName(&r)
	if c.path == nil {
		return c, syntaxError(r, createUsage)
	}
	list, _ := r.Group()
	for _, element := range list.Elements() {
		column := element.Reader()
		if !column.Peek().IsName() {
			return c, syntaxError(column, createUsage)
		}
		c.columns = append(c.columns, column.Next().Value)
		if !column.Done() {
			return c, syntaxError(column, createUsage)
		}
	}
	if !r.Accept("AS") || !r.Peek().StartsQuery() {
		return c, syntaxError(r, createUsage)
	}
	c.query = frontend.StoredText(withoutEmitChanges(r.Rest()), isSpark)
	return c, nil
}

// withoutEmitChanges takes those words off the end of a query. A view follows its streams without them.
func withoutEmitChanges(query sqltext.Tokens) sqltext.Tokens {
	for at, token := range slices.Backward(query) {
		if !token.Is("EMIT") {
			continue
		}
		if tail := query[at:].Reader(); tail.AcceptRest("EMIT", "CHANGES") {
			return query[:at].Trim()
		}
	}
	return query
}
