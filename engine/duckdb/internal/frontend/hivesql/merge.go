package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// rewriteMerge makes UPDATE SET * and INSERT * go by the columns' names, as in Spark, where DuckDB goes by position.
// Outside Spark's dialect it does so only for a table whose provider is Delta or the like. r is past MERGE INTO.
func rewriteMerge(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, session Session) (Script, error) {
	script := Script{Main: statement}
	path := r.Path()
	stars := mergeStars(statement, r)
	if path == nil || stars == nil {
		return script, nil
	}
	located, _, err := session.Locate(ctx, path)
	if err != nil {
		return Script{}, err
	}
	if !session.IsSpark() && !located.Layout.CanMerge() {
		script.Notes = []string{"The * of this MERGE takes the columns by position, and Spark's by name. " +
			"For Spark's meaning, SET tailgate.dialect=spark."}
		return script, nil
	}
	table, err := session.Inspect(ctx, path)
	if err != nil {
		return Script{}, err
	}
	if len(stars) > maxMergeStars {
		return Script{}, invalid("A MERGE can have at most %d clauses with *", maxMergeStars)
	}
	source, ok := mergeSource(r)
	if !ok {
		return Script{}, invalid("The source of a MERGE with * needs an alias")
	}
	var values, assignments []string
	for _, name := range table.storedColumns() {
		values = append(values, sqltext.QuoteName(source, name))
		assignments = append(assignments, sqltext.QuoteName(name)+" = "+sqltext.QuoteName(source, name))
	}
	e := newEdits(statement)
	for _, star := range stars {
		if star.inserts {
			e.replace(star.at, star.at+1,
				" ("+quoteNames(table.storedColumns())+") VALUES ("+strings.Join(values, ", ")+") ")
		} else {
			e.replace(star.at, star.at+1, " "+strings.Join(assignments, ", ")+" ")
		}
	}
	script.Main = e.apply()
	return script, nil
}

// mergeStar is the * of an UPDATE SET or an INSERT, at an index of the statement.
type mergeStar struct {
	at      int
	inserts bool
}

// maxMergeStars bounds how often a table's columns are spelled out.
const maxMergeStars = 100

func mergeStars(statement sqltext.Tokens, r sqltext.Reader) (stars []mergeStar) {
	for !r.Done() {
		inserts := r.Accept("THEN", "INSERT")
		if !inserts && !r.Accept("THEN", "UPDATE", "SET") {
			skipGroupOrToken(&r)
		} else if r.Peek().Is("*") {
			stars = append(stars, mergeStar{at: len(readSoFar(statement, r)), inserts: inserts})
		}
	}
	return stars
}

// mergeSource returns the name by which a MERGE knows its source. r is before its USING.
func mergeSource(r sqltext.Reader) (name string, ok bool) {
	for !r.Done() && !r.Accept("USING") {
		r.Next()
	}
	path := r.Path()
	r.Group()
	r.Accept("AS")
	if next := r.Peek(); next.IsName() && !next.IsAny("ON", "USING") {
		path = slices.Concat(path, []string{next.Value})
	}
	if path == nil {
		return "", false
	}
	return path[len(path)-1], true
}
