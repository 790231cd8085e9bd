package stream

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// table is a parsed CREATE TABLE in Flink's syntax.
type table struct {
	// fields leaves out the computed columns.
	fields []column.Field
	// metadata has, for each field, its METADATA key, or "" if it comes from the message.
	metadata          []string
	columns           []tableColumn
	primaryKey        []string
	options, comments map[string]string
	// cluster is set for a topic that is read without DDL.
	cluster string
}

type tableColumn struct {
	name string
	// expression is DuckDB's SQL for a computed column.
	expression string
	virtual    bool
}

// IsDeclaration reports whether the text after CREATE TABLE's name has Flink's WITH ('key' = ...) clause.
func IsDeclaration(body sqltext.Tokens) bool {
	for r := body.Reader(); !r.Done(); r.Next() {
		if ahead := r; ahead.Accept("WITH", "(") && ahead.Peek().Kind == sqltext.String {
			return true
		}
	}
	return false
}

// parseTable takes a table without a list of columns too.
func parseTable(ddl string) (*table, error) {
	p := newParser("CREATE TABLE", ddl)
	t := &table{comments: map[string]string{}}
	if p.Accept("(") {
		if p.list(")", func() { p.tableElement(t) }); len(t.fields) == 0 {
			p.fail(engine.Invalid, "The table has no column that is read")
		}
	}
	t.comments[""] = p.comment()
	p.refuseClauses()
	p.expect("WITH")
	p.expect("(")
	t.options = p.options()
	if p.refuseClauses(); !p.Done() {
		p.unexpected("the end")
	}
	for _, name := range t.primaryKey {
		if !slices.ContainsFunc(t.physical(), func(i int) bool { return t.fields[i].Name == name }) {
			p.fail(engine.Invalid, "The primary key names %s, which is no column of the message", name)
		}
	}
	return t, p.err
}

// refuseClauses names those of Flink's that may come next.
func (p *parser) refuseClauses() {
	switch {
	case p.Accept("PARTITIONED", "BY"):
		p.fail(engine.Unsupported, "PARTITIONED BY is not supported in a Kafka table; 'key.fields' decides a row's partition")
	case p.Accept("LIKE"):
		p.fail(engine.Unsupported, "LIKE is not supported in a Kafka table; copy the other table's SHOW CREATE TABLE, or read it with an OPTIONS hint")
	case p.Accept("AS"):
		p.fail(engine.Unsupported, "AS SELECT is not supported in a Kafka table; create the table, and then INSERT into it")
	}
}

// options reads up to the closing parenthesis.
func (p *parser) options() map[string]string {
	options := map[string]string{}
	p.list(")", func() {
		key := p.text("an option's name")
		if _, repeated := options[key]; repeated {
			p.fail(engine.Invalid, "The option '%s' is given twice", key)
		}
		p.expect("=")
		options[key] = p.text("the value of '" + key + "'")
	})
	return options
}

func (p *parser) tableElement(t *table) {
	// A watermark only steers windows, which do not run here.
	if p.Accept("WATERMARK", "FOR") {
		p.element()
		return
	}
	if p.primaryKey(t, "") {
		return
	}
	c := tableColumn{name: p.newName(func(name string) bool {
		return slices.ContainsFunc(t.columns, func(other tableColumn) bool { return strings.EqualFold(other.name, name) })
	})}
	if p.Accept("AS") {
		c.expression = p.expression(c.name)
	} else {
		f, key := p.typed(c.name, 0), ""
		if p.Accept("METADATA") {
			if key = f.Name; p.Accept("FROM") {
				key = p.text("a metadata key")
			}
			c.virtual = p.Accept("VIRTUAL")
			if err := checkMetadata(key, f); err != nil {
				p.fail(engine.Invalid, "%w", err)
			}
		}
		p.primaryKey(t, c.name)
		t.fields, t.metadata = append(t.fields, f), append(t.metadata, key)
	}
	t.comments[c.name], t.columns = p.comment(), append(t.columns, c)
}

// primaryKey reads one, if it comes next: that of the column, or for no column one with a list.
func (p *parser) primaryKey(t *table, columnName string) bool {
	if p.Accept("CONSTRAINT") {
		p.Next()
		p.expect("PRIMARY")
		p.expect("KEY")
	} else if !p.Accept("PRIMARY", "KEY") {
		return false
	}
	if t.primaryKey != nil {
		p.fail(engine.Invalid, "The table has two primary keys")
	}
	if t.primaryKey = []string{columnName}; columnName == "" {
		t.primaryKey = nil
		p.expect("(")
		p.list(")", func() { t.primaryKey = append(t.primaryKey, p.Next().Value) })
	}
	if !p.Accept("NOT", "ENFORCED") {
		p.unexpected("NOT ENFORCED, since a topic cannot enforce a key")
	}
	return true
}

// element reads up to the end of a table's element, or to its comment.
func (p *parser) element() sqltext.Tokens {
	start := p.Rest()
	elements := start.Elements()
	for !p.Done() && !p.Peek().Is(")") && len(start)-len(p.Rest()) < len(elements[0]) {
		if ahead := p.Reader; ahead.Accept("COMMENT") && ahead.Peek().Kind == sqltext.String {
			break
		} else if _, isGroup := p.Group(); !isGroup {
			p.Next()
		}
	}
	return start[:len(start)-len(p.Rest())].Trim()
}

func (p *parser) expression(name string) string {
	sql, err := withDuckDBTypes(p.element()).Standard()
	if err != nil || sql == "" {
		p.unexpected("the expression of " + name)
	}
	return sql
}

// withDuckDBTypes respells the TIMESTAMP_LTZ of a cast, whose precision DuckDB does not take.
func withDuckDBTypes(expression sqltext.Tokens) (respelled sqltext.Tokens) {
	for len(expression) > 0 {
		if first, r := expression[0], expression.Reader(); first.Is("AS") && r.Accept("AS", "TIMESTAMP_LTZ") {
			r.Group()
			respelled, expression = append(respelled, sqltext.Verbatim("AS TIMESTAMPTZ ")), r.Rest()
		} else {
			respelled, expression = append(respelled, first), expression[1:]
		}
	}
	return respelled
}

// physical returns the positions of the fields that come from the message's key or value.
func (t *table) physical() (positions []int) {
	for i, key := range t.metadata {
		if key == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

func (t *table) processingTimes() (names []string) {
	for _, c := range t.columns {
		if strings.EqualFold(strings.ReplaceAll(c.expression, " ", ""), "PROCTIME()") {
			names = append(names, c.name)
		}
	}
	return names
}
