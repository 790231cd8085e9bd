package hivesql

import (
	"context"
	"slices"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// addColumns makes an ALTER TABLE of each new column, which is how DuckDB takes them. The last one is Main.
// r is past ADD.
func (a alteration) addColumns(ctx context.Context, r sqltext.Reader) (Script, error) {
	script := Script{Main: a.statement}
	if r.Peek().IsAny("CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
		return script, nil
	}
	columns := newColumns(r)
	for i, column := range columns {
		if len(column) > 0 && !column[0].Is("IF") {
			script.moveColumnComment(a.path, column)
		}
		script.Main = splice(a.head, " ADD COLUMN ", column)
		sql, err := script.Main.Standard()
		if err != nil {
			return script, nil //nolint:nilerr // It stays Main, which gives the same error when it is spelled.
		}
		if i < len(columns)-1 {
			script.Before = append(script.Before, sql)
		}
	}
	table, isPartitioned, err := findPartitioned(ctx, a.path, a.session)
	if err != nil || !isPartitioned || table.Layout.keepsColumnOrder() {
		return script, err
	}
	if table.HasChecks {
		return Script{}, unsupported("a new column in a partitioned table that has a CHECK", "create the table again")
	}
	for _, name := range table.Layout.PartitionedBy {
		column, _ := table.column(name)
		script.After = append(script.After, table.moveToEnd(column)...)
	}
	return script, nil
}

// newColumns returns the definitions after ADD, which need no brackets.
func newColumns(r sqltext.Reader) []sqltext.Tokens {
	// To DuckDB, ADD columns INT adds a column of that name.
	if ahead := r; ahead.Accept("COLUMNS") && ahead.Peek().IsName() {
		ahead.Next()
		if ahead.Done() || ahead.Peek().IsAny("(", "[", ".", "DEFAULT", "NOT", "NULL", "COMMENT") {
			return []sqltext.Tokens{r.Rest()}
		}
	}
	r.AcceptAny("COLUMN", "COLUMNS")
	// Hive's CASCADE adds the columns to the old partitions too, as always happens here.
	if ahead := r; ahead.Peek().Is("(") {
		if list, _ := ahead.Group(); ahead.Done() || ahead.AcceptRest("CASCADE") {
			return list.Elements()
		}
	}
	return r.Rest().Elements()
}

// findPartitioned returns the table that a name means, with its columns, if it is partitioned.
func findPartitioned(ctx context.Context, path []string, session Session) (_ Table, ok bool, _ error) {
	mayBe, err := session.MayBePartitioned(ctx, path[len(path)-1])
	if err != nil || !mayBe {
		return Table{}, false, err
	}
	table, _, err := session.Locate(ctx, path)
	if err != nil || table.Layout.PartitionedBy == nil {
		return Table{}, false, err
	}
	table, err = session.Inspect(ctx, table.Path)
	if err != nil {
		return Table{}, false, err
	}
	return table, true, table.needPartitions()
}

// moveToEnd returns the statements that make a column the last. DuckDB adds a column at the end, but in Spark it comes
// before the partition columns, and an INSERT goes by position.
func (t Table) moveToEnd(column Column) []string {
	const moved = HelperPrefix + "moved"
	alter := "ALTER TABLE " + t.quoted()
	name := sqltext.QuoteName(column.Name)
	statements := []string{
		alter + " ADD COLUMN " + moved + " " + column.Type,
		alter + " ALTER COLUMN " + moved + " TYPE " + column.Type + " USING " + name,
		alter + " DROP COLUMN " + name,
		alter + " RENAME COLUMN " + moved + " TO " + name,
	}
	if column.Default != "" {
		statements = append(statements, alter+" ALTER COLUMN "+name+" SET DEFAULT ("+column.Default+")")
	}
	if column.IsRequired {
		statements = append(statements, alter+" ALTER COLUMN "+name+" SET NOT NULL")
	}
	if column.Comment != "" {
		statements = append(statements, commentOnColumn(t.Path, column.Name, column.Comment))
	}
	return statements
}

// changeColumn rewrites Spark's CHANGE and a column's comment, and refuses other changes of a partition column.
// r is past ALTER, CHANGE, DROP or RENAME.
func (a alteration) changeColumn(ctx context.Context, r sqltext.Reader) (Script, error) {
	verb := a.statement[len(a.head)]
	r.Accept("COLUMN")
	r.Accept("IF", "EXISTS")
	column := r.Next().Value
	if comment, ok := readComment(&r); ok && r.Done() && verb.IsAny("ALTER", "CHANGE") {
		return Script{Main: sqltext.Tokens{sqltext.Verbatim(commentOnColumn(a.path, column, comment))}}, nil
	}
	if verb.Is("CHANGE") && r.Peek().IsAny("SET", "DROP", "TYPE") {
		a.statement[len(a.head)] = sqltext.Verbatim("ALTER")
	}
	table, isPartitioned, err := findPartitioned(ctx, a.path, a.session)
	keepsValues := slices.ContainsFunc([]string{"DEFAULT", "NOT"}, func(word string) bool {
		return r.Accept("SET", word) || r.Accept("DROP", word)
	})
	if isPartitioned && hasName(table.Layout.PartitionedBy, column) && !keepsValues {
		return Script{}, invalid("%s is a partition column of %s, and cannot be dropped, renamed or given another type",
			column, table.name())
	}
	return Script{Main: a.statement}, err
}
