package hivesql

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// alteration is an ALTER TABLE or an ALTER VIEW.
type alteration struct {
	session Session
	// statement is all of it, and head is all up to the end of the table's name, which is path.
	statement, head sqltext.Tokens
	path            []string
}

// rewriteAlter rewrites Hive's changes of a table. r is past ALTER TABLE or ALTER VIEW.
func rewriteAlter(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, session Session) (Script, error) {
	r.Accept("IF", "EXISTS")
	a := alteration{session: session, statement: statement, path: r.Path()}
	a.head = readSoFar(statement, r)
	switch {
	case a.path == nil:
		return Script{Main: statement}, nil
	case r.Accept("RENAME", "TO"):
		return a.rename(ctx, r)
	case r.Accept("SET", "TBLPROPERTIES"):
		return a.changeProperties(ctx, r, true)
	case r.Accept("UNSET", "TBLPROPERTIES"):
		r.Accept("IF", "EXISTS")
		return a.changeProperties(ctx, r, false)
	case r.AcceptRest("RECOVER", "PARTITIONS"):
		return repair.on(ctx, a.path, session)
	case changesPartitions(r):
		return a.changePartitions(ctx, r)
	case r.Accept("ADD"):
		return a.addColumns(ctx, r)
	case r.AcceptAny("ALTER", "CHANGE", "DROP", "RENAME"):
		return a.changeColumn(ctx, r)
	}
	return Script{Main: statement}, nil
}

// rename takes the database off the new name, and has the layout follow the table. r is past RENAME TO.
func (a alteration) rename(ctx context.Context, r sqltext.Reader) (Script, error) {
	script := Script{Main: a.statement}
	target := r.Path()
	if r.Peek().Kind == sqltext.String {
		target = append(target, r.Next().Value)
	}
	if target == nil || !r.Done() {
		return script, nil
	}
	qualifiers, name := target[:len(target)-1], target[len(target)-1]
	script.Main = slices.Concat(a.head, lex(" RENAME TO "+sqltext.QuoteName(name)))
	table, exists, err := a.session.Locate(ctx, a.path)
	if err != nil || !exists {
		return script, err
	}
	place := table.Path[:2]
	if len(qualifiers) > 2 || !slices.EqualFunc(qualifiers, place[2-len(qualifiers):], strings.EqualFold) {
		return Script{}, unsupported("RENAME TO another database, and nor does Spark",
			"use CREATE TABLE ... LIKE, INSERT and DROP TABLE")
	}
	renamed := slices.Concat(place, []string{name})
	leftOver, err := a.session.Layout(ctx, renamed)
	if table.Layout.stored != "" {
		script.After = table.changeLayout(Layout{})
	}
	script.After = append(script.After, storeLayout(renamed, leftOver, table.Layout)...)
	return script, err
}

// changeProperties sets or removes the properties in the list that comes next.
func (a alteration) changeProperties(ctx context.Context, r sqltext.Reader, sets bool) (Script, error) {
	properties, err := readProperties(&r)
	if err != nil {
		return Script{}, err
	}
	if !r.Done() {
		return Script{}, invalid("Unexpected %.100q after the list of TBLPROPERTIES", r.Peek().Text)
	}
	table, err := a.session.Inspect(ctx, a.path)
	if err != nil {
		return Script{}, err
	}
	if table.IsStream {
		return Script{}, unsupported("TBLPROPERTIES on a stream or a materialized view", "create it again to change it")
	}
	layout := table.Layout
	layout.Properties = map[string]string{}
	maps.Copy(layout.Properties, table.Layout.Properties)
	script := nativeScript(doNothing)
	for key, value := range properties {
		switch {
		// This is how Hive changes a table's comment.
		case key == "comment" && table.IsView:
			script.After = append(script.After, commentOn("VIEW", table.Path, value))
		case key == "comment":
			script.After = append(script.After, commentOn("TABLE", table.Path, value))
		case sets:
			layout.Properties[key] = value
		default:
			delete(layout.Properties, key)
		}
	}
	script.After = append(script.After, table.changeLayout(layout)...)
	return script, nil
}

// rewriteDrop drops a table's layout with it, and a temporary view as a table too, as Spark does.
// It leaves out Hive's PURGE. r is past DROP TABLE or DROP VIEW.
func rewriteDrop(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, session Session) (Script, error) {
	script := Script{Main: statement}
	kindAt := len(readSoFar(statement, r).Trim()) - 1
	r.Accept("IF", "EXISTS")
	path := r.Path()
	if path == nil {
		return script, nil
	}
	if head := readSoFar(statement, r); r.AcceptRest("PURGE") {
		script.Main = head.Trim()
	}
	table, exists, err := session.Locate(ctx, path)
	if err != nil || !exists {
		return script, err
	}
	if table.IsView && table.Path[0] == temporaryCatalog {
		script.Main[kindAt] = sqltext.Verbatim("VIEW")
	}
	script.After = storeLayout(table.Path, table.Layout, Layout{})
	return script, nil
}

// refuseExplainedChange refuses DDL on a partitioned table under EXPLAIN ANALYZE, which would run it without the
// statements that keep the layout right. r is before EXPLAIN.
func refuseExplainedChange(ctx context.Context, r sqltext.Reader, session Session) error {
	r.Next()
	if _, hasOptions := r.Group(); !hasOptions && !r.AcceptAny("ANALYZE", "ANALYSE") {
		return nil
	}
	if !acceptPhrase(&r, []string{"ALTER TABLE", "DROP TABLE", "CREATE OR REPLACE TABLE"}) {
		return nil
	}
	r.Accept("IF", "EXISTS")
	path := r.Path()
	if path == nil {
		return nil
	}
	_, isPartitioned, err := findPartitioned(ctx, path, session)
	if isPartitioned {
		return unsupported("EXPLAIN ANALYZE of a change to a partitioned table", "send the statement by itself")
	}
	return err
}
