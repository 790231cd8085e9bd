package hivesql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file reads PARTITION (...), and lists a table's partitions. A partition is the rows that have the same values
// in the partition columns. It has the name of Hive's directory, such as day=2024-02-29/region=EU.

// nullPartition stands for NULL, or for an empty string, in a partition's name.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

const textType = "VARCHAR"

// PartitionSpec is a PARTITION (a = 1, b), in the order of the table's partition columns.
type PartitionSpec struct {
	// static are the columns with a value, and dynamic those without.
	static  []partitionValue
	dynamic []string
}

// partitionValue is a column's value as DuckDB spells it. It is empty for NULL.
type partitionValue struct {
	column Column
	text   string
}

// ReadPartitionSpec reads PARTITION (...) if that comes next. Otherwise it returns an empty spec.
func ReadPartitionSpec(ctx context.Context, r *sqltext.Reader, table Table, session Querier) (PartitionSpec, error) {
	var spec PartitionSpec
	if !r.Accept("PARTITION") {
		return spec, nil
	}
	if err := table.needPartitions(); err != nil {
		return spec, err
	}
	list, _ := r.Group()
	given, err := table.readPartitionElements(list)
	if err != nil {
		return spec, err
	}
	for _, name := range table.Layout.PartitionedBy {
		column, _ := table.column(name)
		literal, isGiven := given[strings.ToLower(name)]
		switch {
		case literal != nil:
			value, err := evaluatePartition(ctx, column, literal, session)
			if err != nil {
				return spec, err
			}
			spec.static = append(spec.static, value)
		case isGiven:
			spec.dynamic = append(spec.dynamic, name)
		}
	}
	return spec, nil
}

// needPartitions returns an error unless the table is partitioned, and still has those columns.
func (t Table) needPartitions() error {
	if t.Layout.PartitionedBy == nil {
		return invalid("%s has no partitions, since it was created without PARTITIONED BY", t.name())
	}
	for _, name := range t.Layout.PartitionedBy {
		if _, ok := t.column(name); !ok {
			return invalid("%s has lost its partition column %s. Create the table again", t.name(), name)
		}
	}
	return nil
}

// readPartitionElements returns the literal for each column that a spec names, in lower case. It is nil for none.
func (t Table) readPartitionElements(list sqltext.Tokens) (map[string]sqltext.Tokens, error) {
	malformed := invalid("PARTITION takes a list such as (day = '2024-02-29'), with each column once")
	given := map[string]sqltext.Tokens{}
	for _, element := range list.Elements() {
		r := element.Reader()
		name := r.Next()
		_, isRepeated := given[strings.ToLower(name.Value)]
		hasValue := r.Accept("=")
		if !name.IsName() || isRepeated || hasValue == r.Done() {
			return nil, malformed
		}
		if !hasName(t.Layout.PartitionedBy, name.Value) {
			return nil, invalid("%s is no partition column of %s, which has: %s",
				name.Value, t.name(), strings.Join(t.Layout.PartitionedBy, ", "))
		}
		given[strings.ToLower(name.Value)] = nil
		if hasValue {
			given[strings.ToLower(name.Value)] = r.Rest()
		}
	}
	if len(given) == 0 {
		return nil, malformed
	}
	return given, nil
}

var (
	plainLiteral = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?|true|false)$`)
	leadingZeros = regexp.MustCompile(`^(-?)0+(\d)`)
)

// literalText returns a literal as Spark turns it into a string. That of NULL is empty.
func literalText(literal sqltext.Tokens) (text string, ok bool) {
	r := literal.Reader()
	if r.AcceptRest("NULL") {
		return "", true
	}
	r.AcceptAny("DATE", "TIMESTAMP")
	if last := r.Next(); last.Kind == sqltext.String {
		return last.Value, r.Done()
	}
	text = strings.ToLower(literal.Text())
	return leadingZeros.ReplaceAllString(text, "$1$2"), plainLiteral.MatchString(text)
}

// evaluatePartition casts a literal to its column's type, so that 1 and '01' name the same partition of numbers.
func evaluatePartition(
	ctx context.Context, column Column, literal sqltext.Tokens, session Querier,
) (partitionValue, error) {
	text, ok := literalText(literal)
	if !ok {
		return partitionValue{}, invalid("The value of the partition column %s must be a literal", column.Name)
	}
	if text == "" || text == nullPartition {
		return partitionValue{column: column}, nil
	}
	quoted := sqltext.QuoteString(text)
	value := spellPartition("TRY_CAST("+quoted+" AS "+column.Type+")", column)
	rows, err := session.Query(ctx, "SELECT "+value+" WHERE "+isExact(quoted, column.Type))
	if err != nil {
		return partitionValue{}, err
	}
	if len(rows) == 0 || rows[0][0] == "" {
		return partitionValue{}, invalid("%.100q is no value of the partition column %s, whose type is %s",
			text, column.Name, column.Type)
	}
	return partitionValue{column: column, text: rows[0][0]}, nil
}

// spellPartition returns the expression for the text of a column's value. An instant gets no offset, as in Spark.
func spellPartition(value string, column Column) string {
	if column.Type == "TIMESTAMP WITH TIME ZONE" {
		value = "CAST(" + value + " AS TIMESTAMP)"
	}
	return "CAST(" + value + " AS VARCHAR)"
}

func (v partitionValue) sql() string {
	if v.text == "" {
		return "NULL"
	}
	return "CAST(" + sqltext.QuoteString(v.text) + " AS " + v.column.Type + ")"
}

// name returns the value's part of a partition's name.
func (v partitionValue) name() string {
	if v.text == "" {
		return escapePath(v.column.Name) + "=" + nullPartition
	}
	return escapePath(v.column.Name) + "=" + escapePath(v.text)
}

// unsafeInPath matches the characters that Hive escapes in the name of a directory.
var unsafeInPath = regexp.MustCompile(`[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]`)

func escapePath(text string) string {
	return unsafeInPath.ReplaceAllStringFunc(text, func(c string) string { return fmt.Sprintf("%%%02X", c[0]) })
}

// name returns that of the one partition which a spec with all values means.
func (s PartitionSpec) name() string {
	parts := make([]string, len(s.static))
	for i, value := range s.static {
		parts[i] = value.name()
	}
	return strings.Join(parts, "/")
}

// covers reports whether the partition of that name has the spec's values.
func (s PartitionSpec) covers(name string) bool {
	parts := strings.Split(name, "/")
	return !slices.ContainsFunc(s.static, func(v partitionValue) bool { return !slices.Contains(parts, v.name()) })
}

// condition returns the SQL that is true for the rows that have the spec's values.
func (s PartitionSpec) condition() string {
	conditions := []string{"true"}
	for _, value := range s.static {
		column := sqltext.QuoteName(value.column.Name)
		if value.text == "" {
			conditions = append(conditions, "coalesce(CAST("+column+" AS VARCHAR), '') = ''")
		} else {
			conditions = append(conditions, column+" = "+value.sql())
		}
	}
	return strings.Join(conditions, " AND ")
}

// isWhole reports whether the spec has a value for each of the table's partition columns.
func (s PartitionSpec) isWhole(table Table) bool {
	return len(s.static) == len(table.Layout.PartitionedBy)
}

// Partitions returns the sorted names of the table's partitions that have the spec's values.
func (t Table) Partitions(ctx context.Context, spec PartitionSpec, session Querier) ([]string, error) {
	if err := t.needPartitions(); err != nil {
		return nil, err
	}
	var columns []Column
	var texts []string
	for _, name := range t.Layout.PartitionedBy {
		column, _ := t.column(name)
		columns = append(columns, column)
		texts = append(texts, spellPartition(sqltext.QuoteName(name), column))
	}
	const query = "SELECT DISTINCT %s FROM %s WHERE %s LIMIT %d"
	rows, err := session.Query(ctx,
		fmt.Sprintf(query, strings.Join(texts, ", "), t.quoted(), spec.condition(), maxPartitions+1))
	if err != nil {
		return nil, err
	}
	if len(rows) > maxPartitions {
		return nil, invalid("%s has more than %d such partitions. Name fewer with PARTITION", t.name(), maxPartitions)
	}
	names := slices.DeleteFunc(slices.Clone(t.Layout.Added), func(name string) bool { return !spec.covers(name) })
	for _, row := range rows {
		var found PartitionSpec
		for i, text := range row {
			found.static = append(found.static, partitionValue{column: columns[i], text: text})
		}
		names = append(names, found.name())
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// maxPartitions bounds a listing, which is held in memory.
const maxPartitions = 100_000
