package sparksql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// assign casts a value for a column. It also takes a string for any plain type, as a partition's value must be.
func assign(value expr, target field) expr {
	switch {
	case value.err != nil, target.typ.kind == otherKind, value.typ.isInterval() && target.typ.isInterval():
		return value
	case !castsImplicitly(value.typ, target.typ):
		return invalid("The column %s is of the type %s, and takes no %s without a CAST", target.name, target.typ, value.typ)
	}
	return cast(value, target.typ)
}

// assignTo returns the finisher that casts each value for its column. DuckDB counts them.
func assignTo(targets []field) finisher {
	return func(i int, value expr) expr {
		if i >= len(targets) {
			return value
		}
		return assign(value, targets[i])
	}
}

func (s *scope) insertColumns(table, names []string) ([]field, error) {
	columns, err := s.db.InsertColumns(s.ctx, table, names)
	return mapped(columns, func(c Column) field { return field{c.Name, storedType(c.Type)} }), err
}

func (s *scope) insert(statement sqltext.Tokens) (string, error) {
	r := statement.Reader()
	if !r.Accept("INSERT", "INTO") {
		return "", unsupported("this form of INSERT")
	}
	table := r.Path()
	if table == nil {
		return "", invalidf("INSERT INTO takes the name of a table")
	}
	targets, err := s.insertColumns(table, r.Names())
	if err != nil {
		return "", err
	}
	finish := assignTo(targets)
	if r.Accept("BY", "NAME") {
		finish = func(_ int, value expr) expr { return assign(value, fieldNamed(targets, value.name)) }
	}
	return s.after(statement, r, func(query sqltext.Tokens) (string, error) {
		n, err := s.db.Parse(s.ctx, query.Text())
		if err != nil {
			return "", err
		}
		var rows relation
		if query[0].Is("VALUES") && isPlainValues(n) {
			rows, err = s.inner().valuesList(n.Child("from_table"), finish)
		} else {
			rows, err = s.query(n, finish)
		}
		return rows.sql, err
	})
}

func isPlainValues(n syntax.Node) bool {
	return n.Child("from_table").Kind() == "EXPRESSION_LIST" && n.Children("modifiers") == nil
}

// fieldNamed returns the field of a name. One that is missing takes any value, and DuckDB then refuses its name.
func fieldNamed(fields []field, name string) field {
	if i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
		return fields[i]
	}
	return field{name, Type{kind: otherKind}}
}

// target reads the table that a statement changes, up to one of the keywords. It returns its SQL and its columns.
func (s *scope) target(r *sqltext.Reader, keywords ...string) (string, []field, error) {
	table, err := s.parseFrom(readUntil(r, keywords...))
	return table.sql, mapped(table.columns, func(c column) field { return field{c.name, c.typ} }), err
}

func (s *scope) updateOrDelete(statement sqltext.Tokens) (string, error) {
	r := statement.Reader()
	head := "UPDATE "
	if r.Accept("DELETE", "FROM") {
		head = "DELETE FROM "
	} else {
		r.Next()
	}
	table, targets, err := s.target(&r, "SET", "WHERE")
	if err != nil {
		return "", err
	}
	parts := []expr{{sql: head + table}}
	if r.Accept("SET") {
		parts = append(parts, s.assignments(readUntil(&r, "FROM", "WHERE", "RETURNING"), targets))
	}
	if r.Accept("WHERE") {
		parts = append(parts, s.parseCondition("WHERE", readUntil(&r, "RETURNING")))
	}
	if !r.Done() {
		return "", unsupported("%s in an UPDATE or a DELETE", strings.ToUpper(r.Peek().Text))
	}
	return joined(parts, " ", sqlOf), firstError(parts)
}

func (s *scope) parseCondition(keyword string, condition sqltext.Tokens) expr {
	return fill(Void, keyword+" $1", []expr{asCondition(s.parseValue(condition))})
}

// assignments translates what follows SET, and returns it with that word.
func (s *scope) assignments(list sqltext.Tokens, targets []field) expr {
	var items []expr
	for _, element := range list.Elements() {
		r := element.Reader()
		path := r.Path()
		if len(path) == 2 && strings.EqualFold(path[0], s.columns[0].table) {
			path = path[1:]
		}
		if len(path) != 1 || !r.Accept("=") {
			return refuse("an assignment to anything but a whole column")
		}
		value := s.parseAssigned(r.Rest(), fieldNamed(targets, path[0]))
		items = append(items, fill(Void, quoteName(path[0])+" = $1", []expr{value}))
	}
	return fill(Void, "SET $*", items)
}

func (s *scope) parseAssigned(value sqltext.Tokens, target field) expr {
	if len(value) == 1 && value[0].Is("DEFAULT") {
		return expr{sql: "DEFAULT"}
	}
	return assign(s.parseValue(value), target)
}

func (s *scope) merge(statement sqltext.Tokens) (string, error) {
	r := statement.Reader()
	if !r.Accept("MERGE", "INTO") {
		return "", unsupported("this form of MERGE")
	}
	table, targets, err := s.target(&r, "USING")
	if err != nil {
		return "", err
	}
	onlyTarget, onlySource := *s, *s
	onlySource.columns, onlySource.tables = nil, nil
	r.Accept("USING")
	from, err := onlySource.parseFrom(readUntil(&r, "ON"))
	if err != nil {
		return "", err
	}
	s.columns = slices.Concat(s.columns, from.columns)
	r.Accept("ON")
	parts := []expr{{sql: "MERGE INTO " + table + " USING " + from.sql}, s.parseCondition("ON", readUntil(&r, "WHEN"))}
	for r.Accept("WHEN") {
		match := readUntil(&r, "AND", "THEN")
		visible := s
		if match.Contains("SOURCE") {
			visible = &onlyTarget
		} else if match.Contains("NOT") {
			visible = &onlySource
		}
		parts = append(parts, expr{sql: "WHEN " + match.Text()})
		if r.Accept("AND") {
			parts = append(parts, visible.parseCondition("AND", readUntil(&r, "THEN")))
		}
		r.Accept("THEN")
		parts = append(parts, expr{sql: "THEN"}, visible.mergeAction(readUntil(&r, "WHEN"), targets))
	}
	return joined(parts, " ", sqlOf), firstError(parts)
}

// mergeAction translates what follows a THEN of a MERGE.
func (s *scope) mergeAction(action sqltext.Tokens, targets []field) expr {
	r := action.Reader()
	switch {
	case r.AcceptRest("DELETE"):
		return expr{sql: "DELETE"}
	case r.Accept("UPDATE", "SET"):
		return fill(Void, "UPDATE $1", []expr{s.assignments(r.Rest(), targets)})
	case !r.Accept("INSERT"):
		return refuse("the action %s in a MERGE", action.Text())
	}
	if names, hasNames := r.Group(); hasNames {
		targets = mapped(names.Elements(), func(name sqltext.Tokens) field {
			path := name.Reader()
			parts := append([]string{""}, path.Path()...)
			return fieldNamed(targets, parts[len(parts)-1])
		})
	}
	r.Accept("VALUES")
	list, _ := r.Group()
	cells := list.Elements()
	if len(cells) != len(targets) || !r.Done() {
		return invalid("An INSERT in a MERGE takes VALUES with one for each of its %d columns", len(targets))
	}
	values := make([]expr, len(cells))
	for i, cell := range cells {
		values[i] = s.parseAssigned(cell, targets[i])
	}
	names := joined(targets, ", ", func(f field) string { return quoteName(f.name) })
	return fill(Void, "INSERT ("+names+") VALUES ($*)", values)
}
