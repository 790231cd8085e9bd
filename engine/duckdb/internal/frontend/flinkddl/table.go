// Package flinkddl reads and writes the part of Flink's CREATE TABLE that follows the table's name: its columns,
// primary key and options. It checks the syntax and the types. What the options mean is up to package stream.
//
// Start reading at Table and Parse.
package flinkddl

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Table is a parsed declaration.
type Table struct {
	// Columns has all columns, in their order. It is empty if the declaration has no list of them.
	Columns []Column
	// Fields has the columns that are read from a record, which are all but the computed ones.
	Fields []sqltype.Field
	// Metadata has each field's METADATA key, or "" if it comes from the message's key or value.
	Metadata   []string
	PrimaryKey []string
	Options    map[string]string
	// Comments has each column's comment under its name, and the table's own under "".
	Comments map[string]string
	// watermarks has what follows each WATERMARK FOR, unchecked. See Watermark.
	watermarks []sqltext.Tokens
}

// Column is a column of a Table.
type Column struct {
	Name string
	// Expression is DuckDB's SQL for a computed column, and otherwise empty.
	Expression string
	// Virtual marks a METADATA column that an INSERT does not write.
	Virtual bool
}

// PhysicalFields returns the positions of the fields that come from the message's key or value.
func (t *Table) PhysicalFields() []int {
	var positions []int
	for i, key := range t.Metadata {
		if key == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

// ProcessingTimes returns the names of the computed columns that are PROCTIME().
func (t *Table) ProcessingTimes() []string {
	var names []string
	for _, c := range t.Columns {
		if strings.EqualFold(strings.ReplaceAll(c.Expression, " ", ""), "PROCTIME()") {
			names = append(names, c.Name)
		}
	}
	return names
}

// IsDeclaration reports whether what follows CREATE TABLE's name has Flink's clause WITH ('key' = ...).
func IsDeclaration(body sqltext.Tokens) bool {
	for r := body.Reader(); !r.Done(); r.Next() {
		ahead := r
		if ahead.Accept("WITH", "(") && ahead.Peek().Kind == sqltext.String {
			return true
		}
	}
	return false
}

// Parse reads what follows CREATE TABLE's name.
func Parse(body string) (*Table, error) {
	return newParser("CREATE TABLE", body).table()
}

// ParseHint reads the text inside the parentheses of an OPTIONS hint.
func ParseHint(hint string) (map[string]string, error) {
	p := newParser("OPTIONS", hint+")")
	options := p.options()
	return options, p.err
}

// table reads a whole declaration.
func (p *parser) table() (*Table, error) {
	t := &Table{Comments: map[string]string{}}
	if p.Accept("(") {
		p.list(")", func() { p.tableElement(t) })
		if len(t.Fields) == 0 {
			p.fail(engine.Invalid, "The table has no column that is read")
		}
	}
	t.Comments[""] = p.comment()
	p.refuseUnsupportedClause()
	p.expect("WITH")
	p.expect("(")
	t.Options = p.options()
	p.refuseUnsupportedClause()
	if !p.Done() {
		p.unexpected("the end")
	}
	p.checkPrimaryKey(t)
	if p.err != nil {
		return nil, p.err
	}
	return t, nil
}

// refuseUnsupportedClause fails, with advice, if one of Flink's other clauses comes next.
func (p *parser) refuseUnsupportedClause() {
	switch {
	case p.Accept("PARTITIONED", "BY"):
		p.fail(engine.Unsupported, "PARTITIONED BY is not supported in a Kafka table; "+
			"'key.fields' decides a row's partition")
	case p.Accept("LIKE"):
		p.fail(engine.Unsupported, "LIKE is not supported in a Kafka table; "+
			"copy the other table's SHOW CREATE TABLE, or read it with an OPTIONS hint")
	case p.Accept("AS"):
		p.fail(engine.Unsupported, "AS SELECT is not supported in a Kafka table; "+
			"create the table, and then INSERT into it")
	}
}

// options reads pairs of the form 'key' = 'value', and the closing parenthesis.
func (p *parser) options() map[string]string {
	options := map[string]string{}
	p.list(")", func() {
		key := p.stringLiteral("an option's name")
		if _, repeated := options[key]; repeated {
			p.fail(engine.Invalid, "The option '%s' is given twice", key)
		}
		p.expect("=")
		options[key] = p.stringLiteral("the value of '" + key + "'")
	})
	return options
}

func (p *parser) checkPrimaryKey(t *Table) {
	for _, name := range t.PrimaryKey {
		if !slices.ContainsFunc(t.PhysicalFields(), func(i int) bool { return t.Fields[i].Name == name }) {
			p.fail(engine.Invalid, "The primary key names %s, which is no column of the message", name)
		}
	}
}
