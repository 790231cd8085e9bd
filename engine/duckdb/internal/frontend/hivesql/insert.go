package hivesql

import (
	"slices"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Insert is an INSERT INTO, taken apart for a target that DuckDB does not store.
type Insert struct {
	// Table is the target's name, in its parts. Columns is nil if the statement lists none.
	Table, Columns []string
	// with is the clause before INSERT, if there is one. source is all that follows the columns.
	with, source sqltext.Tokens
}

// Insert takes the script apart, if it is an INSERT INTO and no OVERWRITE.
func (s Script) Insert() (insert Insert, ok bool) {
	r := s.Main.Reader()
	skipWith(&r)
	insert.with = readSoFar(s.Main, r)
	if s.Replaces != nil || !r.Accept("INSERT", "INTO") {
		return Insert{}, false
	}
	insert.Table = r.Path()
	insert.Columns = r.Names()
	insert.source = r.Rest()
	return insert, insert.Table != nil
}

// skipWith reads up to the INSERT or MERGE that follows a WITH clause, or to the end if none does.
// It reads nothing unless WITH comes next.
func skipWith(r *sqltext.Reader) {
	if !r.Peek().Is("WITH") {
		return
	}
	for !r.Done() && !r.Peek().Is("INSERT") {
		if ahead := *r; ahead.Accept("MERGE", "INTO") {
			return
		}
		skipGroupOrToken(r)
	}
}

// HasTableClauses reports whether the INSERT has a clause that only a stored table can take, beside its query.
func (i Insert) HasTableClauses() bool {
	r := i.source.Outermost().Reader()
	if r.Peek().IsAny("BY", "DEFAULT") {
		return true
	}
	for ; !r.Done(); r.Next() {
		if r.Accept("ON", "CONFLICT") || r.Accept("RETURNING") {
			return true
		}
	}
	return false
}

// Select returns a query of the INSERT's rows, with the given select list.
func (i Insert) Select(list string) sqltext.Tokens {
	return append(splice(i.with, "SELECT "+list+" FROM (", i.source), sqltext.Verbatim(")"))
}

// Values returns the cells of each row. ok is false unless the source is a plain VALUES list.
func (i Insert) Values() (rows [][]sqltext.Tokens, ok bool) {
	r := i.source.Reader()
	if !r.Accept("VALUES") {
		return nil, false
	}
	for _, element := range r.Rest().Elements() {
		row := element.Reader()
		cells, isGroup := row.Group()
		if !isGroup || !row.Done() {
			return nil, false
		}
		rows = append(rows, cells.Elements())
	}
	return rows, rows != nil
}

// CastValues returns a query of the rows that casts each cell by itself to its column's type.
// A cast in Select comes too late: DuckDB first gives a column one type, which turns a 1 beside a 2.5 into 1.0.
func (i Insert) CastValues(rows [][]sqltext.Tokens, types []string) sqltext.Tokens {
	query := slices.Clone(i.with)
	separator := "VALUES ("
	for _, row := range rows {
		for column, cell := range row {
			query = append(query, sqltext.Verbatim(separator+"CAST("))
			query = append(query, cell...)
			query = append(query, sqltext.Verbatim(" AS "+types[column]+")"))
			separator = ", "
		}
		separator = "), ("
	}
	return append(query, sqltext.Verbatim(")"))
}
