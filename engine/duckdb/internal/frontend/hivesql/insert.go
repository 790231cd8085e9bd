package hivesql

import (
	"slices"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Insert is an INSERT INTO, taken apart for a target that DuckDB does not store.
type Insert struct {
	Table, Columns []string
	// with is the clause before INSERT, if there is one.
	with, source sqltext.Tokens
}

// ParseInsert takes the Main of a Script.
func ParseInsert(statement sqltext.Tokens) (insert Insert, ok bool) {
	r := statement.Reader()
	skipWith(&r)
	insert.with = upTo(statement, r)
	if !r.Accept("INSERT", "INTO") {
		return insert, false
	}
	insert.Table, insert.Columns = r.Path(), readNames(&r)
	insert.source = r.Rest()
	return insert, insert.Table != nil
}

// skipWith reads up to the INSERT that follows a WITH clause.
func skipWith(r *sqltext.Reader) {
	for hasClause := r.Peek().Is("WITH"); hasClause && !r.Done() && !r.Peek().Is("INSERT"); {
		if _, isGroup := r.Group(); !isGroup {
			r.Next()
		}
	}
}

// HasTableClauses reports whether it has more than a query for its rows.
func (i Insert) HasTableClauses() bool {
	r := i.source.Outermost().Reader()
	found := r.AcceptAny("BY", "DEFAULT")
	for ; !found && !r.Done(); r.Next() {
		found = r.Accept("ON", "CONFLICT") || r.Accept("RETURNING")
	}
	return found
}

// Select is a query of the rows.
func (i Insert) Select(list string) sqltext.Tokens {
	return append(joined(i.with, "SELECT "+list+" FROM (", i.source), sqltext.Verbatim(")"))
}

// Values returns the cells of a plain VALUES list, or nil.
func (i Insert) Values() (rows [][]sqltext.Tokens) {
	r := i.source.Reader()
	if !r.Accept("VALUES") {
		return nil
	}
	for _, element := range r.Rest().Elements() {
		row := element.Reader()
		cells, isGroup := row.Group()
		if !isGroup || !row.Done() {
			return nil
		}
		rows = append(rows, cells.Elements())
	}
	return rows
}

// CastValues casts each cell by itself. In a query DuckDB would first give a column one type, and turn a 1 beside a 2.5 into 1.0.
func (i Insert) CastValues(rows [][]sqltext.Tokens, types []string) sqltext.Tokens {
	values, before := slices.Clone(i.with), "VALUES ("
	for _, row := range rows {
		for c, cell := range row {
			values = append(append(append(values, sqltext.Verbatim(before+"CAST(")), cell...), sqltext.Verbatim(" AS "+types[c]+")"))
			before = ", "
		}
		before = "), ("
	}
	return append(values, sqltext.Verbatim(")"))
}
