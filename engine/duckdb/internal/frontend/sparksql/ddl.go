package sparksql

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// create translates a CREATE. r is past that word.
func (s *scope) create(statement sqltext.Tokens, r sqltext.Reader) (string, error) {
	r.Accept("OR", "REPLACE")
	r.AcceptAny("TEMP", "TEMPORARY")
	object := r.Next()
	r.Accept("IF", "NOT", "EXISTS")
	r.Path()
	switch {
	case object.IsAny("SCHEMA", "SEQUENCE", "INDEX", "UNIQUE"):
		return statement.Text(), nil
	case object.IsAny("MACRO", "FUNCTION"):
		return s.after(statement, r, s.macroDefinition)
	case !object.IsAny("TABLE", "VIEW"):
		return "", unsupported("CREATE %s", strings.ToUpper(object.Text))
	}
	ahead := r
	list, _ := ahead.Group()
	if ahead.Accept("AS") {
		return s.after(statement, ahead, s.storedQuery)
	}
	if !ahead.Done() || len(list) == 0 {
		return "", unsupported("this form of CREATE %s", strings.ToUpper(object.Text))
	}
	return s.after(statement, r, func(sqltext.Tokens) (string, error) { return s.tableElements(list.Elements()) })
}

var constraintWords = []string{"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK"}

// tableElements translates the columns and the constraints of a new table, and returns them in brackets.
func (s *scope) tableElements(elements []sqltext.Tokens) (string, error) {
	definitions := mapped(elements, readColumnDefinition)
	for _, d := range definitions {
		if d.name != "" {
			value := expr{sql: quoteName(d.name), typ: d.typ, traits: hasColumn}
			s.columns = append(s.columns, column{expr: value.named(d.name)})
		}
	}
	translated := mapped(definitions, s.columnDefinition)
	return "(" + joined(translated, ", ", sqlOf) + ")", firstError(translated)
}

// columnDefinition is a column of a new table, or a constraint, which has no name.
type columnDefinition struct {
	field
	// written is the type as it was written, and options what follows it.
	written, options sqltext.Tokens
}

// optionWords end a column's type, and all but NULL end its default.
var optionWords = append(strings.Fields("NULL NOT DEFAULT GENERATED AS REFERENCES COLLATE"), constraintWords...)

func readColumnDefinition(element sqltext.Tokens) columnDefinition {
	r := element.Reader()
	if r.Done() || r.Peek().IsAny(constraintWords...) {
		return columnDefinition{options: element}
	}
	d := columnDefinition{field: field{name: r.Next().Value}}
	d.written = readUntil(&r, optionWords...)
	d.options = r.Rest()
	var ok bool
	if d.typ, ok = sparkTypes.parse(sqltext.DuckDB.Scan(d.written.Text())); !ok {
		d.typ = Type{kind: otherKind, other: d.written.Text()}
	}
	return d
}

func (s *scope) columnDefinition(d columnDefinition) expr {
	if d.name == "" {
		return s.columnOptions(d)
	}
	head := quoteName(d.name) + " " + d.typ.duck()
	r := d.written.Reader()
	isVarchar := r.Accept("VARCHAR")
	length, hasLength := r.Group()
	switch {
	case isVarchar && hasLength && r.Done():
		return fill(Void, fmt.Sprintf("%s $1 CHECK (length(%s) <= $2)", head, quoteName(d.name)),
			[]expr{s.columnOptions(d), number(length.Text())})
	case strings.Contains(strings.ToUpper(strings.ReplaceAll(d.written.Text(), " ", "")), "CHAR("),
		d.written.Contains("CHARACTER"):
		return refuse("the type %s for a column (use STRING)", d.written.Text())
	case d.typ.kind == otherKind && d.written.Contains("TIMESTAMP", "DECIMAL", "NUMERIC", "DEC"):
		return refuse("the type %s", d.written.Text())
	}
	return fill(Void, head+" $1", []expr{s.columnOptions(d)})
}

// columnOptions translates the expressions after DEFAULT, CHECK and GENERATED ALWAYS AS.
func (s *scope) columnOptions(d columnDefinition) expr {
	var parts []expr
	for r := d.options.Reader(); !r.Done(); {
		word := r.Next()
		parts = append(parts, expr{sql: word.Text})
		var value expr
		switch {
		case word.Is("COLLATE"):
			return refuse("COLLATE")
		case word.Is("DEFAULT") && !r.Peek().Is("NULL"):
			value = assign(s.parseValue(readUntil(&r, optionWords[1:]...)), d.field)
		case word.Is("CHECK"):
			inside, _ := r.Group()
			value = asCondition(s.parseValue(inside))
		case word.Is("AS") && r.Peek().Is("("):
			inside, _ := r.Group()
			value = assign(s.parseValue(inside), d.field)
		default:
			continue
		}
		parts = append(parts, fill(Void, "($1)", []expr{value}))
	}
	return expr{sql: joined(parts, " ", sqlOf), err: firstError(parts)}
}

// alter translates an ALTER that has a type or an expression. r is past that word.
func (s *scope) alter(statement sqltext.Tokens, r sqltext.Reader) (string, error) {
	if !r.Accept("TABLE") {
		return statement.Text(), nil
	}
	r.Accept("IF", "EXISTS")
	table := r.Path()
	isAdd := r.Accept("ADD")
	if table == nil || !isAdd && !r.Accept("ALTER") {
		return statement.Text(), nil
	}
	described, err := s.describe("SELECT * FROM " + sqltext.QuoteName(table...))
	if err != nil {
		return "", err
	}
	s.columns = columnsOf("", mapped(described, func(c Column) expr { return storedColumn("", c) }))
	r.Accept("COLUMN")
	if isAdd {
		r.Accept("IF", "NOT", "EXISTS")
		return s.after(statement, r, func(element sqltext.Tokens) (string, error) {
			added := s.columnDefinition(readColumnDefinition(element))
			return added.sql, added.err
		})
	}
	changed := s.resolve([]string{r.Next().Value})
	switch {
	case r.Accept("SET", "DEFAULT"):
		return s.after(statement, r, func(value sqltext.Tokens) (string, error) {
			assigned := assign(s.parseValue(value), field{changed.name, changed.typ})
			return assigned.sql, assigned.err
		})
	case r.Accept("TYPE"), r.Accept("SET", "DATA", "TYPE"):
		return s.after(statement, r, func(written sqltext.Tokens) (string, error) {
			to, ok := sparkTypes.parse(sqltext.DuckDB.Scan(written.Text()))
			if !ok {
				return "", unsupported("the type %s", written.Text())
			}
			converted := cast(changed, to)
			return to.duck() + " USING " + converted.sql, converted.err
		})
	}
	return statement.Text(), nil
}

// macroDefinition translates (parameters) AS body. Spark's rules go by types, so each parameter must have one.
func (s *scope) macroDefinition(definition sqltext.Tokens) (string, error) {
	r := definition.Reader()
	list, ok := r.Group()
	if !ok || !r.Accept("AS") {
		return "", unsupported("this form of CREATE MACRO")
	}
	var parameters []string
	for _, d := range mapped(list.Elements(), readColumnDefinition) {
		if d.typ.kind == otherKind || d.name == "" || len(d.options) > 0 {
			return "", unsupported("a macro's parameter without one of Spark's types, as in f(x INT), or with a default")
		}
		value := expr{sql: quoteName(d.name), typ: d.typ}
		s.columns = append(s.columns, column{expr: sql(d.typ, "$1", value).with(hasColumn).named(d.name)})
		parameters = append(parameters, value.sql)
	}
	head := "(" + strings.Join(parameters, ", ") + ") AS "
	if r.Accept("TABLE") {
		query, err := s.storedQuery(r.Rest())
		return head + "TABLE " + query, err
	}
	body := s.parseValue(r.Rest())
	return head + body.sql, body.err
}
