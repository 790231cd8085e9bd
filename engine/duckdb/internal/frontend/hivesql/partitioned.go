package hivesql

import (
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file has the PARTITIONED BY of a CREATE TABLE. Partition columns are ordinary ones, which the Layout names.

// partition puts the partition columns where Spark has them, and notes them in the layout.
func (c *creation) partition(script *Script) error {
	for _, element := range c.partitions {
		r := element.Reader()
		name := r.Next()
		if !name.IsName() || r.Peek().IsAny("(", ".") {
			return unsupported("a partition by anything but a column", "store the value in a column of its own")
		}
		if hasName(c.layout.PartitionedBy, name.Value) {
			return invalid("PARTITIONED BY has the column %s twice", name.Value)
		}
		c.layout.PartitionedBy = append(c.layout.PartitionedBy, name.Value)
	}
	if r := c.rest.Reader(); r.Accept("AS") {
		return c.partitionQuery(r.Rest(), script)
	}
	return c.partitionColumns()
}

// isDefinition reports whether an element of PARTITIONED BY has a type, as in Hive, and not just a column's name.
func isDefinition(element sqltext.Tokens) bool { return len(element) > 1 }

// partitionColumns adds the columns that PARTITIONED BY defines to the list, and moves those that it names.
func (c *creation) partitionColumns() error {
	columns := c.columnElements()
	for _, element := range c.partitions {
		name := element[0].Value
		at := slices.IndexFunc(columns, func(column sqltext.Tokens) bool {
			return len(column) > 0 && column[0].IsName() && strings.EqualFold(column[0].Value, name)
		})
		switch {
		case isDefinition(element) && at >= 0:
			return invalid("The column %s is defined twice. In PARTITIONED BY, leave out its type", name)
		case isDefinition(element):
			columns = append(columns, element)
		case at < 0:
			return invalid("The partition column %s is not among the table's columns. Give it a type", name)
		case !c.layout.keepsColumnOrder():
			moved := columns[at]
			columns = append(slices.Delete(columns, at, at+1), moved)
		}
	}
	if len(columns) == len(c.partitions) {
		return invalid("A table needs a column that is no partition column")
	}
	c.columns = nil
	separator := "("
	for _, column := range columns {
		c.columns = append(append(c.columns, sqltext.Verbatim(separator)), column...)
		separator = ","
	}
	c.columns = append(c.columns, sqltext.Verbatim(")"))
	return nil
}

// partitionQuery moves the partition columns of a CREATE TABLE AS to the end.
func (c *creation) partitionQuery(query sqltext.Tokens, script *Script) error {
	if len(c.columns) > 0 || slices.ContainsFunc(c.partitions, isDefinition) {
		return invalid("With a query, a partitioned table takes no list of columns, and PARTITIONED BY only names")
	}
	names := quoteNames(c.layout.PartitionedBy)
	if !c.layout.keepsColumnOrder() {
		c.rest = slices.Concat(lex("AS SELECT * EXCLUDE ("+names+"), "+names+" FROM ("), query, lex(")"))
	}
	table := Table{Path: c.path, Layout: c.layout}
	// The first statement fails if the query lacks one of the columns.
	script.After = append(script.After, "SELECT "+names+" FROM "+table.quoted()+" LIMIT 0")
	script.After = append(script.After, table.nullEmptyPartitions()...)
	return nil
}

// nullEmptyPartitions returns the statements that turn empty strings in the partition columns into NULL.
// Spark keeps both in one directory, and reads NULL from it. If the columns are not known, any may be a string.
func (t Table) nullEmptyPartitions() (statements []string) {
	if t.Layout.Using == "iceberg" {
		return nil
	}
	for _, name := range t.Layout.PartitionedBy {
		if column, isKnown := t.column(name); isKnown && (column.Type != textType || column.IsGenerated) {
			continue
		}
		quoted := sqltext.QuoteName(name)
		statements = append(statements,
			"UPDATE "+t.quoted()+" SET "+quoted+" = NULL WHERE CAST("+quoted+" AS VARCHAR) = ''")
	}
	return statements
}
